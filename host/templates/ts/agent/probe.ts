import { defineProbe } from "@probehost/sdk";

export default defineProbe({
  name: "{{name}}",
  summary: "The agent shows the model's reply.",
  target: "{{target}}",

  run(probe) {
    const agent = probe.agent.start();

    // Tell your bug's story here. Each script is one reply of the model.
    agent.prompt("Name a bird", [[{ text: "A kestrel hovers." }]]);
    agent.waitIdle();
    probe.eventually("reply-shows", () => agent.tui.text().includes("kestrel"));
  },
});
