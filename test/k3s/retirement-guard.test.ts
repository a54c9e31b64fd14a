import { echoes } from "../../components/k3s/retirement-guard";

test.each([
  ['{"wanted": ["a", "b"]}', true],
  ['{"wanted": ["a", "b", "c"]}', false],
  [undefined, false],
])("the echo %s lets servers be deleted: %s", (stdout, allowed) => {
  expect(echoes(stdout, ["b", "a"])).toBe(allowed);
});
