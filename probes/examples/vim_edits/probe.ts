// A seeded gauntlet for a program with no server: Vim, checked against a model of its buffer.

import { defineProbe } from "@probehost/sdk";
import { Editor } from "./editor.ts";
import { after, fileOf, offers, START } from "./model.ts";
import { gauntlet } from "./moves.ts";

export default defineProbe({
  name: "vim_edits",
  summary: "After any edits and resizes, Vim shows and saves what was typed.",
  target: "vim",
  coverage: ["wrapped-line", "wide-at-the-edge"],
  gauntlet,

  run(probe) {
    let model = START;
    const vim = new Editor(probe, model);
    vim.verify(model);

    for (const move of probe.steps(gauntlet, () => offers(model))) {
      model = after(model, move);
      vim.perform(move);
      vim.verify(model);
      if (move.action === "save") vim.verifyFile(model);
    }
    probe.fact("buffer", fileOf(model));
  },
});
