const pulumi = require("@pulumi/pulumi");
const { RobotServer } = require("pulumi-hetzner-k3s");

const { host } = new RobotServer("server", new pulumi.Config().requireObject("server"));

module.exports = { hostKey: host.hostKey, id: host.id };
