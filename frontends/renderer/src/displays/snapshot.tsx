import type { Display } from "@ffai/protocol";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { DisplayView } from "./DisplayView";

/** A longer display is cut off here, which also keeps the file within the server's limit. */
const maxHeight = 3000;

/**
 * Returns a PNG of a display, in base64. It is drawn afresh out of sight, so it
 * does not matter what is open, scrolled or typed, nor whether the tab is in front.
 */
export async function snapshot(display: Display, forPhone = false): Promise<string> {
  const stage = document.body.appendChild(Object.assign(document.createElement("div"), { className: "ff-stage", inert: true }));
  const root = createRoot(stage);
  const work: Promise<unknown>[] = [];
  try {
    flushSync(() =>
      root.render(
        <div className="ff-picture" data-phone={forPhone}>
          {display.title && <h2>{display.title}</h2>}
          <DisplayView display={display} picture={{ waitFor: (promise) => void work.push(promise) }} />
        </div>,
      ),
    );
    do {
      await Promise.all(work.splice(0));
      await new Promise((resolve) => setTimeout(resolve, 20)); // React's turn.
    } while (work.length > 0);
    return await rasterise(stage.firstElementChild as HTMLElement, forPhone ? devicePixelRatio : 1);
  } finally {
    root.unmount();
    stage.remove();
  }
}

// The library's own toPng waits for an animation frame, which a tab in the background never gets.
async function rasterise(element: HTMLElement, density: number): Promise<string> {
  const { toSvg } = await import("html-to-image");
  const { bottom, width } = element.getBoundingClientRect();
  const height = Math.min(Math.ceil(bottom), maxHeight);
  const inPicture = (node: Node) => !(node instanceof Element) || node.getBoundingClientRect().top < maxHeight;
  const source = await toSvg(element, { skipFonts: true, filter: inPicture });
  const image = new Image();
  await new Promise((resolve, reject) => Object.assign(image, { onload: resolve, onerror: reject, src: source }));
  const canvas = Object.assign(document.createElement("canvas"), { width: width * density, height: height * density });
  canvas.getContext("2d")?.drawImage(image, 0, 0, image.width * density, image.height * density);
  return canvas.toDataURL("image/png").replace(/^.*?,/, "");
}
