/** Every row, in the order of a run. */

import type { Row } from "../row.ts";
import { rows as headline } from "./headline.ts";

export const ROWS: Row[] = [...headline];
