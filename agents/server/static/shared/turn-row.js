// A turn, as the lists of a table and of a study show it.

import { span, stoneIcon } from "./dom.js";
import { written } from "./words.js";

export function turnParts({ number, player, cells }) {
  return [span("number", number), stoneIcon(player), span("cells", written(cells))];
}
