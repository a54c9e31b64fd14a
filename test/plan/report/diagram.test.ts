import { drawTopology } from "../../../components/plan/report/diagram";
import { POOL, report, ROBOT, spec } from "../specs";

test("the diagram has a group for each pool and Robot server, of bounded size", () => {
  const { diagram, nodes } = report(
    spec({
      workers: { eu: { ...POOL, count: 500 } },
      robot: { servers: { metal: ROBOT } },
      loadBalancers: { web: { location: "fsn1" } },
    }),
  );
  expect([...diagram.matchAll(/subgraph \w+\["(.*)"\]/g)].map(([, title]) => title)).toEqual([
    "main, control plane",
    "eu",
    "metal",
  ]);
  const names = nodes.filter(({ pool }) => pool === "eu").map(({ name }) => name);
  expect(diagram).toContain(`["500 × cx23 in fsn1<br>${names.slice(0, 5).join("<br>")}<br>and 495 more"]`);
  expect(diagram).toContain('balancer0["web<br>lb11 in fsn1"] --> network');
});

test("an autoscaled pool is drawn with its bounds", () => {
  const burst = { serverType: "cpx32", location: "fsn1", autoscale: { min: 0, max: 20 } };
  expect(report(spec({ workers: { burst } })).diagram).toContain('["0 to 20 × cpx32 in fsn1"]');
});

test("a name can end neither its label nor the code block", () => {
  const name = '"]\n```<b>%%{';
  expect(drawTopology({ name, mesh: true, pools: [], morePools: 0, loadBalancers: [] })).toBe(
    'flowchart LR\n  network["#34;#93;#10;#96;#96;#96;#60;b#62;#37;#37;#123;<br>WireGuard mesh"]',
  );
});
