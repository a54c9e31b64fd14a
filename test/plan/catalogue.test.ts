import { checkOrder, checkSurvivors } from "../../components/plan/catalogue";

const offer = (name, changes) => ({
  name,
  locations: [{ name: "fsn1", available: true, isDeprecated: false, unavailableAfter: "", ...changes }],
});
const CATALOGUE = [
  offer("cx23"),
  offer("cx22", { isDeprecated: true, unavailableAfter: "2026-01-01T00:00:00Z" }),
  offer("cax41", { available: false }),
];
const check = (serverType, date, location = "fsn1") =>
  checkOrder({ path: [], serverType, location }, CATALOGUE, new Date(date));

test("a deprecated type is a warning until its last day, and refused after it", () => {
  expect(check("cx22", "2025-12-31")).toMatchObject({
    problems: [],
    warnings: [{ remedy: "In fsn1 there are cx23" }],
  });
  expect(check("cx22", "2026-01-02")).toMatchObject({
    problems: [{ cause: expect.stringContaining("can no longer be ordered") }],
    warnings: [],
  });
});

test("a type that is sold out is a warning", () => {
  expect(check("cax41", "2026-01-01")).toMatchObject({
    problems: [],
    warnings: [{ cause: expect.stringContaining("sold out") }],
  });
});

test("a location that Hetzner lacks is refused", () => {
  expect(check("cx23", "2026-01-01", "tokyo").problems).toMatchObject([
    { path: ["location"], remedy: "Use one of fsn1" },
  ]);
});

test("one running control plane must survive", () => {
  const wanted = (...names) => names.map((name) => ({ name, role: "controlPlane" }));
  expect(checkSurvivors([], wanted("a"))).toEqual({ problems: [], warnings: [] });
  expect(checkSurvivors(["a"], wanted("a", "b"))).toEqual({ problems: [], warnings: [] });
  expect(checkSurvivors(["a", "b"], wanted("a")).problems).toEqual([]);
  expect(checkSurvivors(["a", "b"], wanted("c")).problems).toMatchObject([
    { remedy: expect.stringContaining("add a new pool") },
  ]);
});
