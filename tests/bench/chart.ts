/** Rows as an SVG bar chart. */

import { figure } from "./format.ts";
import type { RowResult } from "./measure.ts";

const [COLUMN, LABEL, BAR, LINE, MARGIN] = [440, 120, 220, 19, 16];

const escape = (text: string) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

const text = (x: number, y: number, content: string, attributes = "") =>
  `<text x="${x}" y="${y}"${attributes}>${escape(content)}</text>`;

/** One row's bars, longest first, on a scale of their own that starts at 0. */
function panel({ name, scores, unit }: RowResult): string[] {
  const sorted = scores.toSorted((a, b) => b.value - a.value);
  const bars = sorted.flatMap((score, i) => {
    const y = (i + 2) * LINE;
    const width = Math.max(1, Math.round(score.value / sorted[0].value * BAR));
    const fill = score === scores[0] ? "#0969da" : "#afb8c1";
    return [
      text(LABEL - 8, y, score.name, ' text-anchor="end"'),
      `<rect x="${LABEL}" y="${
        y - 11
      }" width="${width}" height="14" fill="${fill}"/>`,
      text(LABEL + width + 6, y, figure(score.value)),
    ];
  });
  return [
    text(0, LINE - 2, `${name} (${unit})`, ' font-weight="bold"'),
    ...bars,
  ];
}

/** A panel for each row, two abreast. */
export function chart(rows: RowResult[]): string {
  const lines: string[] = [];
  let top = MARGIN;
  for (let i = 0; i < rows.length; i += 2) {
    const pair = rows.slice(i, i + 2);
    pair.forEach((row, column) =>
      lines.push(
        `<g transform="translate(${MARGIN + column * COLUMN} ${top})">`,
        ...panel(row),
        "</g>",
      )
    );
    top += (Math.max(...pair.map(({ scores }) => scores.length)) + 2) * LINE;
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${
      2 * COLUMN
    }" height="${top}" viewBox="0 0 ${
      2 * COLUMN
    } ${top}" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...lines,
    "</svg>\n",
  ].join("\n");
}
