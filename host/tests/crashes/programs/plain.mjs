// Crashes in the way that its argument names.

function draw(way) {
  if (way === "lines") throw new RangeError("the first line\n\n    an indented one\nand the last");
  if (way === "string") throw "no such row";
  if (way === "rejection") return Promise.reject("no such row");
  if (way === "handled") {
    console.error(new Error("no such file"));
    process.exit(1);
  }
  return way.rows.length;
}

setTimeout(() => draw(process.argv[2]));
