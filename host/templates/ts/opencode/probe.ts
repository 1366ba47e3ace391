import { defineProbe } from "@probehost/sdk";
import { OpenCode } from "@probehost/sdk/opencode";

export default defineProbe({
  name: "{{name}}",
  summary: "A prompt typed in the TUI gets the model's reply.",
  target: "opencode",

  run(probe) {
    const app = OpenCode.start(probe);
    const tui = app.openTui();
    probe.llm.route({
      match: { lastUserMessage: "ping", hasTools: true },
      script: [{ text: "Pong, says the script." }],
    });

    probe.mark("prompt");
    tui.submit("ping");
    probe.eventually("reply-shows", () => tui.text().includes("Pong, says the script."));
    tui.screenshot("reply");
  },
});
