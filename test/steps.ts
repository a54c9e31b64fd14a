/** The steps' definitions, for tests: finds the one that a command runs, and answers as a host would. */
import * as autoscale from "../components/autoscale/steps";
import * as cloud from "../components/cloud/steps";
import * as floating from "../components/floating/steps";
import * as foreign from "../components/foreign/steps";
import * as gateway from "../components/gateway/steps";
import { readCommand } from "../components/host/read-command";
import { CLIENT_KEY } from "../components/host/steps";
import * as k3s from "../components/k3s/steps";
import * as tasks from "../components/k3s/tasks";
import * as link from "../components/link/steps";
import * as mesh from "../components/mesh/steps";
import * as robot from "../components/robot/steps";
import * as volume from "../components/volume/steps";

export const HOST_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDkw38e/11wWXBxovvVBEEjZuti5fYY2tx72judf4Q5c";

export const STEPS = [
  autoscale,
  cloud,
  floating,
  foreign,
  gateway,
  { CLIENT_KEY },
  k3s,
  tasks,
  link,
  mesh,
  robot,
  volume,
].flatMap(Object.values);

/** The step that a Command runs, and what it is given. */
export function callOf({ create, stdin }) {
  for (const step of STEPS) {
    const call = readCommand(step, create);
    if (call === undefined || call.settings.phase !== step.settings.shape.phase?.value) continue;
    return { step, ...call, input: JSON.parse(stdin.slice(stdin.indexOf("{"))) };
  }
  throw new Error(`No step is defined for ${create}`);
}

const nonce = "6f1c0b1e-3a52-4d0b-9c57-1d1f6f0a7e11";

export const ACCESS_KEY = `${"B".repeat(42)}A=`;
const tunnelOf = ({ settings }) => (settings.access ? { accessKey: ACCESS_KEY } : {});

const ANSWERS = new Map([
  [cloud.FIRST_CONTACT, () => ({ hostKey: HOST_KEY })],
  [
    link.LINK,
    ({ settings }) => ({ interface: settings.interface ?? "eth0.4000", address: settings.address }),
  ],
  [mesh.TUNNEL_UP, (call) => ({ publicKey: `${"A".repeat(43)}=`, ...tunnelOf(call) })],
  [gateway.FORWARD, tunnelOf],
  [mesh.ADMIT_PEERS, () => ({ nonce })],
  [k3s.ADMIT, () => ({ nonce, datastore: false, founded: false, restores: [] })],
  [k3s.BOOTSTRAP, () => ({ founded: true })],
  [k3s.RESTORE_LOAD, () => ({ loaded: true })],
  [k3s.JOIN, () => ({ revision: "0123456789abcdef", nonce, upgrade: false })],
  [
    k3s.KUBECONFIG,
    () => ({
      authority: "Y2E=",
      user: { "client-certificate-data": CERTIFICATE, "client-key-data": "a2V5" },
    }),
  ],
  [
    k3s.USERS,
    ({ settings }) => ({
      tokens: Object.fromEntries(Object.keys(settings.users).map((name) => [name, `token.of.${name}`])),
    }),
  ],
  [k3s.ROLLING_UPDATE, () => ({ nonce })],
  [
    k3s.RETIRE,
    ({ input, settings }) => ({ wanted: Object.keys(input.nodes).sort(), groups: settings.groups }),
  ],
  [autoscale.PUBLISH, () => ({ nonce })],
  [autoscale.UPDATE_GROUPS, () => ({ nonce })],
]);

/** Valid until the year 2126. */
const CERTIFICATE =
  "MIHUMIGHAhQ46Z3FY9VRygZo6ExsgstfbMWBlzAFBgMrZXAwDDEKMAgGA1UEAwwBYTAgFw0yNjEyMjcwNjEwMjJaGA8yMTI2MTIwMzA2MTAyMlowDDEKMAgGA1UEAwwBYTAqMAUGAytlcAMhADcK4RVQ3KS3G/7NV+940Pl5ovq0v59dGLp7kwLHdGbjMAUGAytlcANBAH0u3Av2vr5wzEcOMDU4qDCxSVzFjO7kAstMCLF90hstwDVqxqG6Cn7yLgxV/1MUl4NY4FaGIBBN6fQH7DlJxAM=";

/** What a new host prints for a Command. It refuses a call that does not fit its step's definition exactly. */
export function answerTo(command) {
  const call = callOf(command);
  for (const part of ["settings", "input", "once"]) call.step[part].strict().parse(call[part]);
  return JSON.stringify(call.step.result.strict().parse(ANSWERS.get(call.step)?.(call) ?? {}));
}
