import { readFileSync } from "node:fs";
import { TUNNEL_UP } from "../../components/mesh/steps";
import { MOUNT_VOLUMES } from "../../components/volume/steps";
import { passes, refuses } from "./world/expect";
import { failure, STATE } from "./world/host";
import { MEMBER, member } from "./world/mesh";

const DISK = "/dev/disk/by-id/scsi-0HC_Volume_7";
const MAPPED = "/dev/mapper/hetzner-k3s-7";
const MOUNTS = "/proc/self/mountinfo";
const BLANK = Buffer.alloc(2 ** 24);

/** A host with one volume, which is a file. `disk` has what blkid finds, and whether a pod has it mounted. */
function attached({ type, label, content = type ? "data" : BLANK } = {}) {
  const host = member().write(DISK, content).write(MOUNTS, "1 0 8:1 / / rw\n");
  const disk = { type, label, used: false };
  const listed = (device) => `/proc/fs/ext4/${device.split("/").at(-1)}`;
  const write = (changes) => (host.write(DISK, "data"), Object.assign(disk, changes), "");
  host.fake({
    getent: () => "root:x:0:0::/root:/bin/bash\n",
    blkid: (args) => disk[args[2].toLowerCase()] ?? failure("", 2),
    "mkfs.ext4": (args) => (args.at(-1) === DISK ? write({ type: "ext4" }) : ""),
    cryptsetup([verb, ...args]) {
      if (verb === "open") host.write(MAPPED);
      if (verb === "close") host.remove(MAPPED);
      return args.includes("--label")
        ? write({ type: "crypto_LUKS", label: args[args.indexOf("--label") + 1] })
        : "";
    },
    mountpoint: () => "8:16\n",
    mount(args) {
      disk.device = args.at(-2);
      host.write(MOUNTS, `${host.read(MOUNTS)}\n2 1 8:16 / ${args.at(-1)} rw\n`).write(listed(disk.device));
      return "";
    },
    umount() {
      host.write(MOUNTS, "1 0 8:1 / / rw\n");
      if (!disk.used) host.remove(listed(disk.device));
      return "";
    },
    resize2fs: () => "",
  });
  const setUp = (volumes, input) => {
    const setup = { authorizedKeys: [], packages: [], sysctls: {}, securityUpdates: false, volumes };
    return host.step(TUNNEL_UP, { settings: { ...MEMBER, setup }, input });
  };
  const mount = (encrypted = false) =>
    host.step(MOUNT_VOLUMES, {
      settings: { volumes: { data: { size: 10, mountPath: "/srv/data", encrypted } } },
      input: { ids: { data: "7" }, passphrase: encrypted ? "hunter2" : undefined },
    });
  const formats = () => host.called(/^(mkfs|cryptsetup luksFormat)/).map((call) => call.split(" ").at(-1));
  const mounted = () => host.read(MOUNTS).match(/\/srv\S*/g) ?? [];
  return { host, disk, setUp, mount, formats, mounted };
}

async function inUse(encrypted) {
  const scenario = attached();
  await passes(scenario.setUp({ data: "/srv/data" }));
  await passes(scenario.mount(encrypted));
  return scenario;
}

test("a blank volume is formatted and mounted once, however often the step runs", async () => {
  const { host, mount, formats, mounted } = await inUse();
  await passes(mount());
  expect([formats(), mounted(), host.called(/^resize2fs/).length]).toEqual([[DISK], ["/srv/data"], 2]);
});

test("an encrypted one gets its file system once, and its passphrase is in no argument", async () => {
  const { host, mount, formats } = await inUse(true);
  await passes(mount(true));
  expect([formats(), host.called(/hunter2/)]).toEqual([[DISK, MAPPED], []]);
  expect(readFileSync(host.path(`${STATE}/volumes/passphrase`), "utf8")).toBe("hunter2");
});

test("one whose encryption was cut short is finished", async () => {
  const { mount, formats } = attached({ type: "crypto_LUKS", label: "hetzner-k3s-unused" });
  await passes(mount(true));
  expect(formats()).toEqual([MAPPED]);
});

describe("nothing is formatted or mounted", () => {
  test.each([
    ["a damaged file system", { content: "data" }, false, "holds unknown data, not ext4"],
    ["another file system", { type: "xfs" }, false, "holds xfs, not ext4"],
    ["a volume that is to be encrypted now", { type: "ext4" }, true, "holds ext4, not crypto_LUKS"],
    ["a volume that is to be plain now", { type: "crypto_LUKS" }, false, "holds crypto_LUKS, not ext4"],
    ["a header that is not ours", { type: "crypto_LUKS" }, true, "encrypted by other means"],
  ])("over %s", async (_, held, encrypted, message) => {
    const { mount, formats, mounted } = attached(held);
    await refuses(mount(encrypted), message);
    expect([formats(), mounted()]).toEqual([[], []]);
  });

  test("on a volume that cannot be read", async () => {
    const { host, mount, formats } = attached();
    host.spoil("cmp /dev/zero", failure("Input/output error", 2));
    await refuses(mount(), "cannot be read, and was not formatted");
    expect(formats()).toEqual([]);
  });

  test("on a volume that does not appear", () => {
    const { host, mount } = attached();
    host.remove(DISK);
    return refuses(mount(), "waiting until the volume data is attached");
  });
});

test.each([
  ["files", (host) => host.write("/srv/data/.file"), "has files, which the volume data would hide"],
  [
    "another mount",
    (host) => host.write(MOUNTS, "1 0 8:2 / /srv/data rw\n"),
    "another file system is mounted",
  ],
])("a volume hides no %s", async (_, arrange, message) => {
  const { host, mount } = attached();
  arrange(host);
  await refuses(mount(), message);
  expect(host.called(/^mount /)).toEqual([]);
});

test("a file system that does not grow fails the step", () => {
  const { host, mount } = attached();
  host.spoil("resize2fs", failure("Permission denied"));
  return refuses(mount(), "could not be grown, and keeps its size: Permission denied");
});

describe("a volume that leaves the spec", () => {
  test("is unmounted and locked, and is back when it is put back, although its own step does not run", async () => {
    const { host, setUp, mounted } = await inUse(true);
    await passes(setUp());
    expect([mounted(), host.has(MAPPED)]).toEqual([[], false]);
    await passes(setUp({ data: "/srv/other" }));
    expect(mounted()).toEqual(["/srv/other"]);
  });

  test("stays mounted while a pod uses it", async () => {
    const { disk, setUp, mounted } = await inUse();
    disk.used = true;
    await refuses(setUp(), "the volume data at /srv/data is in use");
    expect(mounted()).toEqual(["/srv/data"]);
  });

  test("stays mounted if the kernel does not say whether one does", async () => {
    const { host, setUp } = await inUse();
    host.remove("/proc/fs");
    await refuses(setUp(), "does not say whether the volume data is in use");
    expect(host.called(/^umount/)).toEqual([]);
  });

  test("is mounted again if the set-up fails later", async () => {
    const { setUp, mounted } = await inUse();
    await refuses(setUp(undefined, { script: "exit 3" }), "ended with 3");
    expect(mounted()).toEqual(["/srv/data"]);
  });
});

test("after a boot, k3s waits until the volume is there", async () => {
  const { host, mounted } = await inUse();
  host.write(MOUNTS, "").remove(DISK);
  host.fake({ sleep: () => (host.called(/^sleep/).length > 1 && host.write(DISK, "data"), "") });
  const { status, stderr } = await host.script("volume/boot.sh");
  expect([status, mounted(), host.called(/^sleep/).length]).toEqual([0, ["/srv/data"], 3]);
  expect(stderr.match(/k3s waits for the volume data/g)).toHaveLength(1);
});
