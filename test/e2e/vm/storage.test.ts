import { stepCommand, stepInput } from "../../../components/host/command";
import { TUNNEL_UP } from "../../../components/mesh/steps";
import { MOUNT_VOLUMES } from "../../../components/volume/steps";
import { describeInLab } from "../harness";
import { reboot, settled, useVirtualMachines } from "./machines";

const TUNNEL = {
  interface: "wg0",
  addresses: ["10.64.0.1/10"],
  cidrs: ["10.64.0.0/10"],
  port: 51820,
  rosterPort: 51821,
  mtu: 1420,
  hub: false,
};

describeInLab("swap and an encrypted volume, on a real kernel", (context) => {
  let lab, id;
  const on = (script) => lab.onServer("vm", script);

  function step(definition, delivery, settings, input) {
    const call = { user: "root", node: "vm", settings: JSON.stringify(settings), once: "{}" };
    return lab.onServer(
      "vm",
      stepCommand(definition, delivery, call),
      stepInput(delivery, JSON.stringify(input)),
    );
  }
  const setUp = (more) =>
    step(
      TUNNEL_UP,
      { by: "input" },
      {
        ...TUNNEL,
        setup: { authorizedKeys: [], packages: [], sysctls: {}, securityUpdates: false, ...more },
      },
      {},
    );
  const mount = (size) =>
    step(
      MOUNT_VOLUMES,
      { by: "installed" },
      { volumes: { data: { size, mountPath: "/srv/data", encrypted: true } } },
      { ids: { data: `${id}` }, passphrase: "hunter2" },
    );
  const swap = () => on("swapon --show=NAME,SIZE --noheadings --raw");
  const gibibytes = async () =>
    Math.round(Number(await on("findmnt --noheadings --bytes --output SIZE /srv/data")) / 2 ** 30);

  beforeAll(async () => {
    ({ lab } = context);
    await useVirtualMachines(lab);
    const order = { name: "vm", server_type: "cx23", location: "fsn1", image: "debian-12" };
    const { server } = await lab.cloud.call("POST", "/servers", order);
    await settled(lab, "vm");
    ({ id } = (
      await lab.cloud.call("POST", "/volumes", { name: "data", size: 10, location: "fsn1" })
    ).volume);
    await lab.cloud.call("POST", `/volumes/${id}/actions/attach`, { server: server.id });
    await setUp({ swapGib: 1, volumes: { data: "/srv/data" } });
    await mount(10);
    await on("echo precious words >/srv/data/file; sync");
  });

  test("the kernel has the swap, and the volume holds no plain text", async () => {
    expect(await swap()).toBe("/var/lib/hetzner-k3s/swap 1024M");
    expect(await on("findmnt --noheadings --output SOURCE /srv/data")).toBe(`/dev/mapper/hetzner-k3s-${id}`);
    expect(
      (await lab.attempt("deployer", ["grep", "--count", "precious words", `volume-${id}`])).stdout,
    ).toBe("0\n");
  });

  test("the volume grows while it is mounted", async () => {
    expect(await gibibytes()).toBe(10);
    await lab.cloud.call("POST", `/volumes/${id}/actions/resize`, { size: 12 });
    await mount(12);
    expect(await gibibytes()).toBe(12);
  });

  test("after a reboot the swap is back, and the volume is before k3s starts", async () => {
    await on(
      "printf '[Service]\\nType=oneshot\\nExecStart=cp /srv/data/file /run/seen\\n[Install]\\nWantedBy=multi-user.target\\n' >/etc/systemd/system/k3s.service; systemctl enable k3s",
    );
    expect(await reboot(lab, "vm")).toBe("");
    expect([await on("cat /run/seen"), await swap()]).toEqual([
      "precious words",
      "/var/lib/hetzner-k3s/swap 1024M",
    ]);
  });

  test("both go when they leave the spec, and the passphrase, as typed, opens the volume", async () => {
    await setUp({});
    expect([await swap(), await on("ls /dev/mapper /srv/data")]).toEqual([
      "",
      "/dev/mapper:\ncontrol\n\n/srv/data:",
    ]);
    const script = `echo hunter2 | cryptsetup open /dev/disk/by-id/scsi-0HC_Volume_${id} own; mount /dev/mapper/own /mnt; cat /mnt/file`;
    expect(await on(script)).toBe("precious words");
  });
});
