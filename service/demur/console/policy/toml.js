// A policy as its line in serving.toml.

export const tomlLine = (policy) => `policy = ${value(ordered(policy))}`;

/** The cost or bound first, as people write it. */
function ordered({ error_costs, method, guarantee, ...kind }) {
  return { ...kind, error_costs, method, guarantee };
}

function value(item) {
  if (typeof item === "string") return text(item);
  if (typeof item !== "object") return `${item}`;
  const pairs = Object.entries(item).filter(([, inner]) => inner !== undefined);
  return `{ ${pairs.map(([key, inner]) => `${/^[\w-]+$/.test(key) ? key : text(key)} = ${value(inner)}`).join(", ")} }`;
}

/** JSON's escapes are TOML's too, but TOML also forbids a bare DEL. */
const text = (string) => JSON.stringify(string).replaceAll("\x7f", "\\u007f");
