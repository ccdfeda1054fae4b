// The page on which the server's own browser pictures a display when no client does.
import "@fontsource-variable/inter/wght.css";
import "./app/theme.css";
import type { DisplayJson } from "@ffai/protocol/gen/storage/v1/storage";

async function drawDisplay(stored: string, forPhone: boolean): Promise<string> {
  // A chart sizes its canvas by this.
  if (forPhone) window.devicePixelRatio = 3;
  const { fromStored, snapshot } = await import("@ffai/renderer/displays");
  return snapshot(fromStored(JSON.parse(stored) as DisplayJson), forPhone);
}

Object.assign(window, { drawDisplay });
