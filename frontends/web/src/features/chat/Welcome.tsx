import { BookOpenText, CalendarClock, ChartColumn, FolderOpen, Info, ListChecks, PenLine, Stamp, Wrench } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { can, inSample, useMe } from "../../platform/session";
import { useMessages } from "./messages";

export function Greeting() {
  const t = useMessages();
  const [hour] = useState(() => new Date().getHours());
  return (
    <div className="greeting">
      <img src="/icon.svg" alt="" width={48} height={48} />
      <h1>{t.greeting(hour)}</h1>
      <p>{t.invitation}</p>
    </div>
  );
}

const starters = [["tools", Wrench], ["chart", ChartColumn], ["write", PenLine], ["plan", ListChecks]] as const;

/** The questions that the demo model's script can answer: in the sample organisation, and in any other. */
const sampleStarters = [["items", Wrench], ["itemChart", ChartColumn], ["claim", Stamp], ["schedule", CalendarClock], ["policy", BookOpenText]] as const;
const demoStarters = [["notes", FolderOpen]] as const;

export function Starters({ demo, onPick }: { demo?: boolean; onPick: (prompt: string) => void }) {
  const t = useMessages();
  const offered = inSample(useMe()) ? sampleStarters : demo ? demoStarters : starters;
  return (
    <div className="starters">
      {offered.map(([name, Icon]) => {
        const [title, prompt = ""] = t.starters[name];
        return (
          <button key={name} type="button" className={`starter starter-${name}`} onClick={() => onPick(prompt)}>
            <Icon size={18} aria-hidden />
            <strong>{title}</strong>
            <span>{prompt}</span>
          </button>
        );
      })}
    </div>
  );
}

export function DemoNotice() {
  const t = useMessages();
  const me = useMe();
  return (
    <p className="demo-notice">
      <Info size={15} aria-hidden />
      <span>
        {inSample(me) ? t.sample : t.demo} {can(me, "config.manage") ? <Link href="/welcome">{t.addProvider}</Link> : !inSample(me) && t.askForProvider}
      </span>
    </p>
  );
}
