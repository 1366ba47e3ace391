// The JSON that host/src/report/page puts in a page. Times are milliseconds since the run began.

type Lane =
  | "mark"
  | "step"
  | "input"
  | "fault"
  | "request"
  | "server"
  | "model"
  | "tool"
  | "disk"
  | "process"
  | "log"
  | "verdict";

interface RunEvent {
  at: number;
  lane: Lane;
  text: string;
  tui?: string;
  detail?: string;
  /** When a request was answered with `status`, or lost without one. */
  until?: number;
  status?: number;
  bad?: boolean;
}

type StoredFrame = [
  at: number,
  columns: number,
  cursor: [row: number, column: number] | null,
  rows: number[],
];

interface FrameSequence {
  name: string;
  frames: StoredFrame[];
  rows: [text: string, width: number, style: number, cluster: boolean][][];
  styles: [foreground: number, background: number, attributes: number][];
  shapes: Record<string, [x: number, y: number, width: number, height: number, ink: number][]>;
  thinned: [from: number, until: number][];
  problem: string | null;
}

interface RunData {
  sequences: FrameSequence[];
  events: RunEvent[];
  leftOut: Partial<Record<Lane, number>>;
  verdictAt: number;
  /** The sequence to show first: one that was still open at the failure. */
  opensOn: number;
  conversation?: Conversation;
}

/** One entry of a history, with its parts in the order in which they were sent. */
type ChatMessage = MessagePart[];

interface MessagePart {
  role: string;
  text: string;
  calls: { id: string; name: string; arguments: string }[];
  answers: string | null;
}

interface ModelCall {
  id: number;
  at: number;
  isSideCall: boolean;
  /** Of indexes into the conversation's messages. */
  ranges: [from: number, until: number][];
  broken: [rule: string, place: number] | null;
  reply: [at: number, kind: string, text: string][];
  /** The reply's body, as it was sent. */
  wire: string;
}

interface Conversation {
  messages: ChatMessage[];
  calls: ModelCall[];
  leftOut: number;
}
