import type { MessageRequest } from "@ffai/protocol";
import type { GetModesResponseJson } from "@ffai/protocol/gen/tooldispatch/v1/permissions";
import { useState } from "react";
import { keep, recall, useOwner } from "../../../platform/kept";
import { useQuery } from "../../../platform/query";
import type { Session } from "./sessions";

type Modes = Pick<MessageRequest, "permissionMode" | "planMode">;

export type Choices = ReturnType<typeof useChoices>;

/** The model and modes for the next message. The user keeps a model; a session keeps its modes. */
export function useChoices(session: Session | undefined) {
  const owner = useOwner();
  const offer = useQuery<{ models?: string[]; profiles?: string[]; demo?: boolean }>("/api/models").data;
  const org = useQuery<GetModesResponseJson>("/api/modes").data;
  const [preferred, setPreferred] = useState(() => recall<string>(owner, "model") ?? "");
  const [unsent, setUnsent] = useState<Modes>({});
  const models = [...(offer?.profiles ?? []), ...(offer?.models ?? [])];
  const model = !offer || models.includes(preferred) ? preferred : "";

  // Once the session agrees, it is the truth again, also when another tab or the agent changes it.
  const stored = { permissionMode: session?.permissionMode || org?.modes?.default || "default", planMode: session?.planMode ?? false };
  const shown = { ...stored, ...unsent };
  if (Object.keys(unsent).length > 0 && shown.permissionMode === stored.permissionMode && shown.planMode === stored.planMode && session) setUnsent({});

  return {
    ...shown,
    model,
    models,
    permissionModes: org?.usable ?? [stored.permissionMode],
    demo: offer?.demo ?? false,
    /** What to add to a message. */
    request: { model, ...unsent },
    setModes: (modes: Modes) => setUnsent({ ...unsent, ...modes }),
    setModel: (next: string) => {
      keep(owner, "model", next || undefined);
      setPreferred(next);
    },
  };
}
