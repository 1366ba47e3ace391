// A session on the server, driven through the API, so that a TUI only observes it.

import { type Shape, shape } from "../index.ts";
import type { Api } from "./api.ts";
import { MESSAGES, Message, type MessageJson } from "./message.ts";
import { type Child, type Subagent, spawn } from "./subagent.ts";

/** What the server knows of a session. */
export interface SessionInfo {
  id: string;
  title?: string;
  /** The id of the session that started it. */
  parentID?: string;
  location: { directory: string };
}

const INFO = shape.object({
  id: shape.string,
  title: shape.optional(shape.string),
  parentID: shape.optional(shape.string),
  location: shape.object({ directory: shape.string }),
}) as Shape<SessionInfo>;
const INFOS = shape.list(INFO);
const PAGE = shape.object({
  data: MESSAGES,
  cursor: shape.object({ next: shape.optional(shape.string) }),
});
const PERMISSIONS = shape.list(shape.object({ id: shape.string }));

export const fetchInfo = (api: Api, id: string): SessionInfo =>
  api.data("GET", `/api/session/${id}`, { expect: INFO });

const toMessages = (data: MessageJson[]): Message[] => data.map((json) => new Message(json));

/** A root or a subagent's session. */
export class Session {
  readonly id: string;
  readonly #api: Api;
  #title: string;

  private constructor(api: Api, { id, title }: SessionInfo) {
    this.id = id;
    this.#api = api;
    this.#title = title ?? "";
  }

  /** Use `app.createRoot`. Without an id, the server picks one. */
  static create(api: Api, title: string, id?: string): Session {
    // The managed service ignores the directory header, and would put the session in HOME.
    const location = { directory: api.probe.workspace.expand("{project}") };
    return new Session(
      api,
      api.data("POST", "/api/session", { json: { id, title, location }, expect: INFO }),
    );
  }

  /** Use `app.roots`. */
  static roots(api: Api): Session[] {
    const sessions = api.data("GET", "/api/session", { expect: INFOS });
    return sessions.filter(({ parentID }) => !parentID).map((info) => new Session(api, info));
  }

  get title(): string {
    return this.#title;
  }

  /** The API's path for this session, followed by `rest`: `/prompt`, say. */
  path(rest = ""): string {
    return `/api/session/${this.id}${rest}`;
  }

  info(): SessionInfo {
    return fetchInfo(this.#api, this.id);
  }

  /** Whether it is running, whatever its children do. */
  isActive(): boolean {
    return this.#api.active().has(this.id);
  }

  /** Sends a prompt, and returns before the reply. */
  prompt(text: string): void {
    this.#api.send("POST", this.path("/prompt"), { json: { text } });
  }

  /**
   * Prompts this session to start a subagent, and waits until the child exists. A child that is
   * held and has no step before that has reached its hold by then. A refusal is an error.
   */
  spawn(subagent: Subagent): Child {
    return spawn(this.#api, this, subagent);
  }

  /** Ends its turn, and that of a foreground child. Background children go on. */
  interrupt(): void {
    this.#api.send("POST", this.path("/interrupt"));
  }

  rename(title: string): void {
    this.#api.send("PATCH", this.path(), { json: { title } });
    this.#title = title;
  }

  /** Asks it to move to another directory, which it does at its next step boundary. */
  moveTo(directory: string): void {
    this.#api.send("POST", this.path("/move"), { json: { directory } });
  }

  /** Its child with this title. */
  findChild(title: string): Session | undefined {
    const query = { parentID: this.id, search: title };
    const children = this.#api.data("GET", "/api/session", { query, expect: INFOS });
    const child = children.find((info) => info.title === title);
    return child && new Session(this.#api, child);
  }

  /** Its whole transcript, oldest first. */
  messages(): Message[] {
    const messages: Message[] = [];
    for (let query: Record<string, string> = { order: "asc" }; ; ) {
      const { data, cursor } = this.#api.send("GET", this.path("/message"), { query }).json(PAGE);
      messages.push(...toMessages(data));
      if (data.length === 0 || !cursor.next) return messages;
      query = { cursor: cursor.next };
    }
  }

  /** Its last few messages, newest first. The cost does not grow with the transcript. */
  latestMessages(count: number): Message[] {
    const query = { limit: String(count) };
    return toMessages(this.#api.data("GET", this.path("/message"), { query, expect: MESSAGES }));
  }

  /** The ids of the permissions that it waits for. */
  pendingPermissions(): string[] {
    return this.#api
      .data("GET", this.path("/permission"), { expect: PERMISSIONS })
      .map(({ id }) => id);
  }

  /** Waits until its latest prompt has been taken up, and its turn is over. Fails `turn-ends`. */
  waitForTurnEnd(): void {
    this.#api.eventually("turn-ends", () => this.inbox().length === 0 && !this.isActive(), {
      expecting: "the session's turn to end",
    });
  }

  /** Waits until it asks for a permission, and gives that one's id. Fails `server-asks`. */
  waitForPermission(): string {
    return this.#api.eventually("server-asks", () => this.pendingPermissions()[0], {
      expecting: "a permission to be pending",
    });
  }

  /** What waits for its next step, oldest first. */
  inbox(): Message[] {
    return toMessages(this.#api.data("GET", this.path("/inbox"), { expect: MESSAGES }));
  }
}
