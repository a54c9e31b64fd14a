import {
  checkImage,
  checkLimit,
  checkStock,
  checkSurvivors,
  checkType,
} from "../../../components/plan/live/catalogue";

const at = (name, changes) => ({ name, available: true, deprecation: null, ...changes });
const offer = (name, ...locations) => ({ name, architecture: "x86", locations });
const ENDING = { deprecation: { unavailable_after: "2026-01-01T00:00:00Z" } };
const CATALOGUE = [
  offer("cx23", at("fsn1")),
  offer("cx22", at("fsn1", ENDING)),
  offer("cx32", at("fsn1", { ...ENDING, available: false })),
  offer("cax41", at("fsn1", { available: false }), at("hel1")),
];
function check(serverType, date, location = "fsn1") {
  const args = [{ path: [], serverType, location }, CATALOGUE, new Date(date)];
  return [...checkType(...args), ...checkStock(...args, "a switch")];
}

test("a deprecated type is a warning until its last day, and refused after it", () => {
  expect(check("cx22", "2025-12-31")).toMatchObject([
    { severity: "warning", remedy: "In fsn1 you can order cx23" },
  ]);
  for (const type of ["cx22", "cx32"])
    expect(check(type, "2026-01-02")).toMatchObject([
      { severity: "error", cause: expect.stringContaining("can no longer be ordered") },
    ]);
});

test("a type that is sold out is refused, with what can be had and the way to try anyway", () => {
  expect(check("cax41", "2026-01-01")).toEqual([
    {
      severity: "error",
      path: ["serverType"],
      cause: '"cax41" is sold out in fsn1 at the moment',
      remedy: "In fsn1 you can order cx23. It is in stock in hel1. To try anyway, set a switch",
    },
  ]);
  expect(check("cax41", "2026-01-01", "hel1")).toEqual([]);
});

test("a location that Hetzner lacks is refused", () => {
  expect(check("cx23", "2026-01-01", "tokyo")).toMatchObject([
    { severity: "error", path: ["location"], remedy: "Use one of fsn1, hel1" },
  ]);
});

test.each([
  ["that lasts", { deprecation: null }, "2026-01-02", []],
  [
    "before its last day",
    ENDING,
    "2025-12-31",
    [["warning", "no server can be created from it after 2026-01-01"]],
  ],
  ["after its last day", ENDING, "2026-01-02", [["error", "unavailable for new servers since 2026-01-01"]]],
  ["of another architecture", { architecture: "arm" }, "2026-01-02", [["error", "is for arm"]]],
  ["that is still being made", { status: "creating" }, "2026-01-02", [["error", '"creating"']]],
])("an image %s", (_, changes, date, expected) => {
  const image = { architecture: "x86", status: "available", ...changes };
  expect(checkImage({ path: [], image: "debian-11" }, "x86", image, new Date(date))).toMatchObject(
    expected.map(([severity, cause]) => ({ severity, cause: expect.stringContaining(cause) })),
  );
});

test.each([
  [0, 5, false],
  [0, 6, true],
  [5, 1, true],
  [6, 100, false],
])("with %i servers and %i more, a new account's limit is in the way: %s", (inProject, ordered, warned) => {
  const warning = { severity: "warning", remedy: expect.stringMatching(/resource_limit_exceeded.*Limits/) };
  expect(checkLimit(inProject, ordered)).toMatchObject(warned ? [warning] : []);
});

describe("control planes that leave", () => {
  /** Those in capitals are off. */
  const check = (existing, wanted, restoring = false) =>
    checkSurvivors(
      [...existing].map((name) => ({ name: name.toLowerCase(), running: name === name.toLowerCase() })),
      [...wanted].map((name) => ({ name, role: "controlPlane" })),
      restoring,
    ).map(({ remedy }) => remedy);

  test.each([
    ["", "a"],
    ["a", "ab"],
    ["ab", "a"],
    ["abC", "ab"],
    ["aBC", "abc"],
    ["abcDe", "abd"],
  ])("from %j to %j is allowed", (existing, wanted) => expect(check(existing, wanted)).toEqual([]));

  test.each([
    ["ab", "c", "add a new pool"],
    ["AB", "c", "set restore"],
    ["aBc", "ab", "start or replace b"],
    ["Abc", "a", "start or replace a"],
  ])("from %j to %j is refused", (existing, wanted, remedy) => {
    expect(check(existing, wanted)).toEqual([expect.stringContaining(remedy)]);
  });

  test("a restore lifts that only for those that are off", () => {
    expect([check("AB", "c", true).length, check("Ab", "c", true).length]).toEqual([0, 1]);
  });
});
