// What a person does at the keyboard every day, for `probehost sweep` to disturb. It names no
// request and expects no bug: the two general checks do the judging.

import { defineProbe, type Script, seconds } from "@probehost/sdk";
import { askBefore, OpenCode, Person } from "@probehost/sdk/opencode";

export default defineProbe({
  name: "everyday_ts",
  summary:
    "Prompts, a reconnect, a permission and an interrupt each take effect once, and leave the TUI as a fresh one would be.",
  target: "opencode",
  parameters: {
    frugal: {
      type: "bool",
      default: true,
      summary: "Saves time by turning off animations and the optimising compiler.",
    },
  },
  sweepSetUp: false,

  run(probe, { frugal }) {
    const [midReply, never] = [probe.llm.gate("mid-reply"), probe.llm.gate("never")];
    askBefore(probe, "shell");
    const app = OpenCode.start(probe, { frugal });
    const shell = { toolCall: { name: "shell", arguments: { command: "echo notes.txt" } } };
    const replies: Record<string, Script> = {
      hi: [{ text: "Hello." }],
      list: [{ text: "Let me " }, { gate: midReply }, { text: "look." }, shell],
      count: [{ text: "One, two" }, { gate: never }],
    };
    for (const [lastMessage, script] of Object.entries(replies)) {
      probe.llm.route({ match: { lastRole: "user", lastMessage, hasTools: true }, script });
    }
    // Tall enough for the whole transcript.
    const tui = app.openTui({ columns: 100, rows: 44 });
    const person = new Person(app, tui);
    person.pause();

    probe.mark("first prompt");
    const session = person.send("hi");
    const readReply = (reply: string): void =>
      person.see(session, "the whole reply", (view) => view.shows(reply) && !view.busy);
    app.waitForActive([]);
    readReply("Hello.");

    probe.mark("second prompt");
    person.send("list");
    midReply.waitUntilReached();
    person.see(session, "that the session is busy", ({ busy }) => busy);

    probe.mark("reconnect");
    tui.goOffline();
    midReply.open();
    session.waitForPermission();
    tui.wire.heal();
    person.see(session, "the question", ({ question }) => question !== undefined);

    probe.mark("permission");
    person.allow(session);
    app.waitForActive([]);
    // The next turn would paper over what a late response does to this one.
    tui.waitUntilCalm(seconds(1));
    readReply("Done.");

    probe.mark("interrupt");
    person.send("count");
    never.waitUntilReached();
    person.interrupt(session);
    app.waitForActive([]);

    tui.checkMatchesFresh(session);
    person.checkTookEffectOnce();
  },
});
