// Two TUIs that show the same session differ in spinners, timings, tabs and toasts. A view is the
// screen without those, taken apart into what a person would read.

export const HOME_PROMPT = "Ask anything…";
const VISIBLE_CHARACTERS = 60;
/** The left edge of the composer, a question and a prompt, and both edges of a toast. */
const BAR = "┃";
const UNDER_COMPOSER = "╹";
const TOAST = /┃([^┃]*)┃$/;
/** With animations off, a spinner is `⋯`. */
const SPINNERS = /[⠁-⣿⋯]/g;
/** Shows under a tool that has run for a while, and so depends on when one looks. */
const HINT = "to move running work to the background";
/** The figures in `Build · Model · 1.6s · interrupted`. */
const FIGURES = / · *\d(?:(?! ·).)*/g;

const words = (rows: string[]): string[] =>
  rows.map((row) => row.replace(/^┃+/, "").trim()).filter((row) => row !== "");
const joined = (rows: string[]): string | undefined => words(rows).join("\n") || undefined;
const show = JSON.stringify;

/** A text without what wrapping may have added or moved. */
export const unspaced = (text: string): string => text.replace(/\s+/g, "");

/** The composer scrolls, so only the end of a long prompt is sure to show. */
export const visibleEnd = (prompt: string): string =>
  [...prompt].slice(-VISIBLE_CHARACTERS).join("");

/** What a TUI shows of a session at one moment. */
export class View {
  /** Stands for any frame of a spinner. */
  static readonly SPINNER = "⠿";

  /** The transcript's rows that hold text. Every spinner reads as {@link View.SPINNER}. */
  readonly transcript: readonly string[];
  /** The permission or question that has taken the composer's place. */
  readonly question: string | undefined;
  /** What the composer holds, if it is showing. */
  readonly draft: string | undefined;
  /** The toast in the top right corner, which is how the TUI reports a failure. */
  readonly notice: string | undefined;
  /** Whether the footer says that the session is running. */
  readonly busy: boolean;

  /** Use `tui.view`. */
  constructor(screen: string, busy: boolean) {
    // The top row is the tab strip.
    const lines = screen.trimEnd().split("\n").slice(1);
    const page = lines.map((row) => row.replace(TOAST, "").trim());
    const composerEnd = page.findLastIndex((row) => row.startsWith(UNDER_COMPOSER));
    const hasComposer = composerEnd >= 0;
    const rows = hasComposer ? page.slice(0, composerEnd) : page;
    const panelStart = rows.findLastIndex((row) => !row.startsWith(BAR)) + 1;
    const panel = rows.slice(panelStart);

    this.transcript = words(rows.slice(0, panelStart))
      .filter((row) => !row.endsWith(HINT))
      .map((row) => row.replace(FIGURES, "").replace(SPINNERS, View.SPINNER));
    this.question = hasComposer ? undefined : joined(panel);
    // The composer's last row names the agent and the model.
    this.draft = hasComposer ? words(panel.slice(0, -1)).join("\n") : undefined;
    // A toast's title ends in a close button.
    this.notice = joined(lines.map((row) => TOAST.exec(row)?.[1]?.replace(/ {2}x *$/, "") ?? ""));
    this.busy = busy;
  }

  /** Whether a row of the transcript holds `text`. */
  shows(text: string): boolean {
    return this.transcript.some((row) => row.includes(text));
  }
}

/** How the transcript, the question and the busy state differ from a fresh TUI's. */
export function differences(own: View, fresh: View): string[] {
  const found: string[] = [];
  if (own.question !== fresh.question) {
    if (!own.question) found.push("it lacks the question that a fresh TUI asks");
    else if (!fresh.question) found.push("it asks a question that a fresh TUI does not");
    else found.push(`it asks ${show(own.question)}, not ${show(fresh.question)}`);
  }
  // A question hides the footer.
  if (own.busy !== fresh.busy && !own.question && !fresh.question) {
    const state = ({ busy }: View): string => (busy ? "busy" : "idle");
    found.push(`it is ${state(own)}, but a fresh TUI is ${state(fresh)}`);
  }
  const [extra, lacking] = differingParts([...own.transcript], [...fresh.transcript]);
  if (extra.length > 0 && lacking.length > 0) {
    found.push(`its transcript has ${show(extra)} for ${show(lacking)}`);
  } else if (extra.length > 0) found.push(`only its transcript has ${show(extra)}`);
  else if (lacking.length > 0) found.push(`its transcript lacks ${show(lacking)}`);
  return found;
}

/** The most serious kind of {@link differences}. The others tend to follow from it. */
export function kindOfDifference(own: View, fresh: View): string {
  const isHome = ({ draft }: View): boolean => draft?.startsWith(HOME_PROMPT) ?? false;
  const text = ({ transcript }: View): string => unspaced(transcript.join(""));
  if (isHome(own) && !isHome(fresh)) return "the TUI has left its session";
  if (!own.question && fresh.question) return "a question is missing";
  if (own.question !== fresh.question) return "a question is stale";
  if (own.busy !== fresh.busy && !own.question) return "the busy state is wrong";
  if (own.shows(View.SPINNER) && !fresh.shows(View.SPINNER))
    return "a finished call shows as running";
  if (text(own) === text(fresh)) return "the transcript breaks its lines elsewhere";
  return "the transcript has other text";
}

/** Takes away the rows with which both begin and end. */
function differingParts(a: string[], b: string[]): [string[], string[]] {
  for (const end of [0, -1]) {
    while (a.length > 0 && a.at(end) === b.at(end)) {
      a.splice(end, 1);
      b.splice(end, 1);
    }
  }
  return [a, b];
}
