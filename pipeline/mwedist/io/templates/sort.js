const table = document.querySelector("table");
const collator = new Intl.Collator(undefined, { numeric: true });
for (const header of table.tHead.rows[0].cells) {
  header.addEventListener("click", () => {
    const isNumber = header.className === "number";
    const descends = header.ariaSort ? header.ariaSort === "ascending" : isNumber;
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = descends ? "descending" : "ascending";
    const compare = isNumber ? (a, b) => parseFloat(a) - parseFloat(b) : collator.compare;
    const rows = [...table.tBodies].map((body) => [body.rows[0].cells[header.cellIndex].textContent, body]);
    // Empty cells go last, either way.
    rows.sort(([a], [b]) => (a === "") - (b === "") || (descends ? compare(b, a) : compare(a, b)));
    table.replaceChildren(table.tHead);
    for (const [, body] of rows) table.append(body);
  });
}
