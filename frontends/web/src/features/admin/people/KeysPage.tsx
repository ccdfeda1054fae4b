import { Keys } from "./Keys";

export default function KeysPage() {
  return <Keys everyone />;
}
