// A click on a column's heading sorts by it, and another reverses the order.
// Cells sort by their `data-value` if they have one; an empty value always comes last.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  const collator = new Intl.Collator(undefined, { numeric: true });

  const compare = (a, b, sign) => {
    const [left, right] = [a.dataset.value, b.dataset.value];
    if (left === undefined) return sign * collator.compare(a.textContent, b.textContent);
    if (left === "" || right === "") return (left === "") - (right === "");
    return sign * (left - right);
  };

  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column], sign)));
    });
  });
}
