/** By what they measure, since the last `showMedians`. */
const shown = new Map();

function print(what, value, unit, most) {
  const figure = `${Number(value.toFixed(value < 10 ? 2 : 0))}${unit && ` ${unit}`}`;
  const verdict = most === undefined ? "" : `${value <= most ? "meets" : "MISSES"} ${most}`;
  console.log(`${what.padEnd(66)}${figure.padStart(11)}  ${verdict}`);
}

export function show(what, value, unit = "", most) {
  shown.set(what, { unit, most, values: [...(shown.get(what)?.values ?? []), value] });
  print(what, value, unit, most);
}

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export function showMedians() {
  for (const [what, { values, unit, most }] of shown)
    if (values.length > 1) print(what, median(values), unit, most);
  shown.clear();
}

export async function secondsOf(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** The most SSH steps on one path through the resources' dependencies, and those of their parents. */
export function stepsInARow(resources) {
  const byUrn = new Map(resources.map((resource) => [resource.urn, resource]));
  const depths = new Map();
  const depth = (urn) => {
    if (!byUrn.has(urn)) return 0;
    const { type, dependencies = [], parent, provider = "" } = byUrn.get(urn);
    const before = [...dependencies, parent, provider.replace(/::[^:]*$/, "")];
    if (!depths.has(urn))
      depths.set(urn, Number(type.startsWith("command:remote:")) + Math.max(...before.map(depth)));
    return depths.get(urn);
  };
  return Math.max(...[...byUrn.keys()].map(depth));
}
