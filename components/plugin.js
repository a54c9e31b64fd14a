// Starts plugin.ts. Pulumi itself would compile it by the tsconfig.json of the consumer's folder, and check it at every start.
// Its analyser goes from this file's name to plugin.ts.
process.env.TSX_TSCONFIG_PATH = require.resolve("./tsconfig.json");
require("tsx/cjs");
// Pulumi calls an exported function. If this exported the component, Pulumi would host that alone.
module.exports = require("./plugin.ts").serve;
