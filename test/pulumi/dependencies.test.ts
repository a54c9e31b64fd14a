import * as pulumi from "@pulumi/pulumi";
import { Dependencies } from "../../components/pulumi/dependencies";
import { isSecret, preview } from "../mocks";

class Thing extends pulumi.CustomResource {
  constructor(name, value) {
    const dependencies = new Dependencies();
    const inputs = { value: dependencies.take(pulumi.output(value)), present: "yes" };
    super("test:index:Thing", name, inputs, { dependsOn: dependencies.direct() });
    dependencies.belongTo(this);
  }
}

async function last(valueOf, dryRun) {
  const { resources } = await preview(
    () => {
      const [a, other] = [new Thing("a", 1), new Thing("other", 1)];
      new Thing("last", valueOf([a.present, new Thing("b", a.present).present, other.present]));
    },
    { dryRun },
  );
  const { dependencies, inputs } = resources.find(({ name }) => name === "last");
  return { names: dependencies.map((urn) => urn.split("::").at(-1)).sort(), value: inputs.value };
}

test("a resource names only what it does not reach through another, and a secret stays one", async () => {
  const { names, value } = await last(pulumi.secret, false);
  expect([names, isSecret(value), value.value]).toEqual([["b", "other"], true, ["yes", "yes", "yes"]]);
});

test("in an update that lacks one of its inputs, it names them all", async () =>
  expect((await last((all) => [...all, pulumi.unknown], false)).names).toEqual(["a", "b", "other"]));
