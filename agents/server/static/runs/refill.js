// Updates a list that changes while someone uses it: equal rows stay, and so does the focus.

export function refill(list, rows) {
  const old = [...list.children];
  const focused = old.findIndex((row) => row.contains(document.activeElement));
  rows.forEach((row, index) => {
    if (!old[index]) list.append(row);
    else if (!row.isEqualNode(old[index])) old[index].replaceWith(row);
  });
  for (const row of old.slice(rows.length)) row.remove();
  list.children[Math.min(focused, rows.length - 1)]?.firstChild.focus({ preventScroll: true });
}
