import type * as host from "probehost:probe/terminal@1.3.0";

/**
 * A colour as the program named it: the terminal's own, one of the palette's 256, or `#rrggbb` in
 * lower case.
 */
export type Color = "normal" | number | `#${string}`;

/** How a cell is drawn. */
export interface Style {
  foreground: Color;
  background: Color;
  bold: boolean;
  dim: boolean;
  italic: boolean;
  underline: boolean;
  inverse: boolean;
}

export function toStyle({ foreground, background, attributes }: host.Style): Style {
  const has = (bit: number): boolean => (attributes & bit) !== 0;
  return {
    foreground: toColor(foreground),
    background: toColor(background),
    bold: has(1),
    dim: has(2),
    italic: has(4),
    underline: has(8),
    inverse: has(16),
  };
}

function toColor(color: host.Color): Color {
  if (color.tag === "normal") return "normal";
  return color.tag === "indexed" ? color.val : `#${color.val.toString(16).padStart(6, "0")}`;
}

/** Whether `style` has everything that `wanted` sets. */
export function fits(style: Style, wanted: Partial<Style>): boolean {
  return Object.entries(wanted).every(([key, value]) => {
    const expected = typeof value === "string" ? value.toLowerCase() : value;
    return expected === undefined || style[key as keyof Style] === expected;
  });
}
