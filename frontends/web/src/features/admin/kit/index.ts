/** The list-and-edit pattern that administration's pages are made of. */
import "./kit.css";

export { applyEntry, deleteEntry, useDirectory, type Service, type Store } from "./config";
export { ConfigPage } from "./ConfigPage";
export { Dialog, FormDialog, type Bound, type Form } from "./dialogs";
export { Badge, Copyable, Facts, Named, Notice, RowButton, ShownOnce, Tabs, type Tone } from "./display";
export { Amount, Checklist, Choice, Lines, NumberInput, optionsOf, Rows, Select, Text, Toggle } from "./inputs";
export { byCode, useKit } from "./messages";
export { usePages, useSearchedPages } from "./pages";
export { SecretInput } from "./SecretInput";
export { SettingsForm } from "./SettingsForm";
export { Table, type Column } from "./Table";
export { TestDialog } from "./TestDialog";
