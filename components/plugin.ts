/** What `pulumi package add` offers to programs in other languages. */
import { refuseRobot } from "./cluster/robot";

export { Cluster } from "./cluster/cluster";

// Pulumi looks for a dynamic provider's launcher in the consumer's project, which has no Node.js packages.
refuseRobot({
  cause:
    "Robot servers and foreign hosts need Pulumi's dynamic providers, which do not work through `pulumi package add`",
  remedy: "Use the npm package from TypeScript or JavaScript, or the root project",
});
