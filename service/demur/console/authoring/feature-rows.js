// The list in which an owner names a new model's features, and picks their types.

import { h } from "../core/dom.js";

const TYPES = {
  text: "Text",
  image: "Image",
  number: "Number",
  category: "Category",
  date: "Date",
  boolean: "Yes or no",
};

/** @param {(types: string[]) => void} changed */
export function featureRows(changed) {
  const list = h("ul.feature-rows");
  /** @type {Set<{ name: HTMLInputElement, type: HTMLSelectElement, remove: HTMLButtonElement }>} */
  const rows = new Set();
  const read = () => [...rows].map(({ name, type }) => ({ name: name.value.toWellFormed(), type: type.value }));

  function update() {
    for (const { remove } of rows) remove.disabled = rows.size === 1;
    changed(read().map(({ type }) => type));
  }

  function addRow() {
    const options = Object.entries(TYPES).map(([value, text]) => h("option", { value }, text));
    const row = {
      name: h("input", { required: true, maxlength: 200, dir: "auto", autocapitalize: "off" }),
      type: h("select", { onchange: update }, options),
      remove: h("button.quiet", { type: "button", onclick: removeRow }, "Remove"),
    };
    row.type.value = read().at(-1)?.type ?? "text";
    const item = h("li", h("label.field", "Feature", row.name), h("label.field", "Type", row.type), row.remove);
    function removeRow() {
      rows.delete(row);
      item.remove();
      add.focus();
      update();
    }
    rows.add(row);
    list.append(item);
    update();
    return row;
  }

  /** @type {HTMLButtonElement} */
  const add = h("button", { type: "button", onclick: () => addRow().name.focus() }, "Add a feature");
  addRow();
  return { element: h("div", list, add), read };
}
