import { useEffect, useState, type ComponentType } from "react";
import { asError } from "../platform/api";
import { Loading } from "../ui";

/** A page that is fetched when it is first opened. React's own `lazy` would show the spinner for 300 ms, however soon it came. */
export function lazy(load: () => Promise<{ default: ComponentType }>): ComponentType {
  let loaded: { Page?: ComponentType; error?: Error } = {};
  return function LazyPage() {
    const [{ Page, error }, setState] = useState(loaded);
    useEffect(() => {
      if (Page) return;
      load().then(
        (module) => setState((loaded = { Page: module.default })),
        (cause: unknown) => setState({ error: asError(cause) }),
      );
    }, [Page]);
    if (error) throw error;
    return Page ? <Page /> : <Loading />;
  };
}
