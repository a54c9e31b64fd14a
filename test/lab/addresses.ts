/** The lab's fixed addresses, all from the ranges for documentation. */

/** The Cloud API, the mirrors and the image registry. */
export const SERVICES = "192.0.2.10";
export const SERVICES_IPV6 = "2001:db8:ffff::10";
export const CLOUD_ENDPOINT = `http://${SERVICES}:8080/v1`;
export const K3S_MIRROR = `http://${SERVICES}/k3s`;
/** Serves a k3s that does not match its checksum. */
export const CORRUPT_MIRROR = `http://${SERVICES}/corrupt`;
/** Has the images of `library/` under `private/`, for those who log in. */
export const PRIVATE_REGISTRY = {
  host: `${SERVICES}:5000`,
  username: "puller",
  password: 'a password with "quotes": and more',
};
export const CHART_REPOSITORY = `http://${SERVICES}/charts`;

/** Where `pulumi` runs, and a machine that no firewall rule names. */
export const CLIENTS = { deployer: "192.0.2.100", stranger: "192.0.2.200" } as const;
export const CLIENT_SUBNETS = { deployer: "2001:db8:d::/64", stranger: "2001:db8:e::/64" } as const;
export type Client = keyof typeof CLIENTS;

export const RESOLVERS = ["192.0.2.53", "192.0.2.54", "192.0.2.55", "192.0.2.56"];
/** Hetzner's own. Inside the lab, they lead to its resolver. */
export const HETZNER_RESOLVERS = ["185.12.64.1", "185.12.64.2"];
/** Tells a client the address that it is seen from. */
export const ECHO_PORT = 8088;
export const KNOWN_NAME = "mirror.lab.test";
/** The CCM has this name built in, so inside the lab it leads to the lab's own Robot. */
export const ROBOT_NAME = "robot-ws.your-server.de";
export const ROBOT_ENDPOINT = `http://${SERVICES}:8081`;
export const ROBOT_LOGIN = { user: "#ws+lab", password: "a password & more of it, for Robot" };

export const TOKEN = "LabToken".repeat(8);
export const READ_ONLY_TOKEN = "ReadOnly".repeat(8);
/** Takes the place of TOKEN once that is rotated. */
export const NEXT_TOKEN = "NewToken".repeat(8);

export const S3 = {
  endpoint: `http://${SERVICES}:8333`,
  bucket: "backups",
  accessKey: "lab-access-key",
  secretKey: "the lab's secret key for S3",
};
