import { type Shape, shape } from "../index.ts";

/** The keys of a message that the SDK reads. An inbox wraps in `payload` what a transcript does not. */
export interface MessageJson {
  id?: string;
  type?: string;
  text?: string;
  outcome?: string;
  content?: {
    type: string;
    text?: string;
    id?: string;
    state?: { error?: { message?: string } };
  }[];
  metadata?: { source?: string; childID?: string };
  payload?: MessageJson;
  [other: string]: unknown;
}

export const MESSAGES: Shape<MessageJson[]> = shape.list(shape.object({ type: shape.string }));

/** An entry of a transcript or an inbox. */
export class Message {
  /** All of it, as the server sent it. */
  readonly json: MessageJson;
  readonly #body: MessageJson;

  constructor(json: MessageJson) {
    this.json = json;
    this.#body = json.payload ?? json;
  }

  /** Such as `user`, `assistant`, `synthetic`, or `idle` for the end of a turn. */
  get kind(): string {
    return this.json.type ?? "";
  }

  /** What it says, without reasoning or tool calls. */
  get text(): string {
    const parts = this.#body.content?.filter(({ type }) => type === "text") ?? [];
    return [...parts, this.#body].map(({ text = "" }) => text).join("");
  }

  /** Whether it tells a parent that this background child has ended. */
  reportsOn(child: { id: string }): boolean {
    const { source, childID } = this.#body.metadata ?? {};
    return source === "subagent" && childID === child.id;
  }

  /** Why the tool call with this id failed, if it is in this message and did. */
  errorOfCall(id: string): string | undefined {
    return this.json.content?.find((part) => part.id === id)?.state?.error?.message;
  }

  /** Whether it marks the end of a turn that ran to completion. */
  endsTurnWell(): boolean {
    return this.kind === "idle" && this.json.outcome === "succeeded";
  }
}
