import { readFileSync } from "node:fs";
import { differences } from "../lab/cloud/openapi";

const FILE = process.env.LAB_CLOUD_OPENAPI;

const KNOWN = [
  // Hetzner has answered "unassigned" since the autumn of 2026, which earlier descriptions lack.
  /answer\/primary_ips?(\[\])?\/assignee_type must be equal to one/,
  // Hetzner's own Go client sends these when it polls.
  /^GET \/actions: there is no parameter (page|sort)$/,
  // Hetzner fills these in. The description asks for them, and its own provider and CCM leave them out.
  /^POST \/load_balancers\/\{id\}\/actions\/add_service: request must (have required property '(health_check|proxyprotocol|http)'|match exactly one)/,
  /^POST \/load_balancers\/\{id\}\/actions\/add_service: request\/protocol must be equal to one/,
  /\/actions\/(add|update)_service: request\/health_check must have required property '(interval|retries|timeout)'/,
  // The hcloud provider sends back all that it has read of a selector.
  /remove_from_resources: request\/remove_from\[\] must NOT have additional properties/,
];

/** Declares a test of all that the Cloud API has been asked by then. */
export function testAgainstOpenApi(context) {
  (FILE ? test : test.skip)(
    "the Cloud API's requests and answers fit Hetzner's OpenAPI description (only with LAB_CLOUD_OPENAPI)",
    async () => {
      const exchanges = await context.lab.control("apiExchanges");
      expect(exchanges.length).toBeGreaterThan(0);
      const found = differences(JSON.parse(readFileSync(FILE, "utf8")), exchanges);
      expect(found.filter((line) => !KNOWN.some((known) => known.test(line)))).toEqual([]);
    },
  );
}
