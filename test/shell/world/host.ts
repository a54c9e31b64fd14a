/** A host that is a scratch folder and some fake programs. The real scripts run on it, and never as root. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { runtime } from "../../../components/host/bundle";
import { OLDEST_RUNTIME } from "../../../components/host/version";
import { recordGuards } from "../guards/guards";
import { ENVIRONMENT, FAKE, FOLDER, RUNTIME, TOOLS } from "./programs";
import { systemd } from "./systemd";

export const STATE = "/var/lib/hetzner-k3s";
export const LIB = "/usr/local/lib/hetzner-k3s";

const NOBODY = 65534;
const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

/** For a fake program to return. */
export const failure = (stderr = "it failed", status = 1) => ({ status, stderr: `${stderr}\n` });

/** The ways in which a program gives no answer. */
export const FAULTS = {
  fails: failure(),
  "answers rubbish": { stdout: "<html>502 Bad Gateway</html>\n" },
  "answers nothing": {},
  "answers other JSON": { stdout: '{"kind": "Status", "code": 500}\n' },
};

const MOST_SLEEPS = 40;

export class Host {
  root = fs.mkdtempSync(path.join(FOLDER, "host-"));
  /** Each call of a fake program, as one line, with the scratch folder left out of its paths. */
  calls = [];
  /** The state of each unit that is not inactive. */
  units = {};
  /** Without its guard, a script may go round for ever. */
  mostCalls = 150;
  #programs = {};
  #faults = [];

  constructor(name = "a") {
    this.name = name;
    this.#own(this.root);
    for (const folder of ["/etc", "/run", "/tmp", "/root", "/usr/bin"]) this.mkdir(folder);
    fs.symlinkSync(TOOLS, this.path("/bin"));
    this.write(`${STATE}/runtime`, `${runtime().id}\n`);
    this.write("/proc/sys/kernel/random/boot_id", "first-boot\n");
    this.fake({
      systemctl: systemd(this),
      "systemd-run": () => "",
      journalctl: () => "",
      dpkg: () => "amd64\n",
      sleep: () => (this.called(/^sleep/).length > MOST_SLEEPS ? failure() : ""),
    });
  }

  path(file) {
    return path.join(this.root, file);
  }

  #own(file) {
    if (user.uid) fs.chownSync(file, user.uid, user.gid);
  }

  mkdir(folder) {
    if (this.has(folder)) return this;
    this.mkdir(path.dirname(folder));
    fs.mkdirSync(this.path(folder));
    this.#own(this.path(folder));
    return this;
  }

  write(file, content = "", mode = 0o644) {
    this.mkdir(path.dirname(file));
    fs.writeFileSync(this.path(file), content, { mode });
    this.#own(this.path(file));
    return this;
  }

  remove(file) {
    fs.rmSync(this.path(file), { recursive: true });
    return this;
  }

  has(file) {
    return fs.existsSync(this.path(file));
  }

  read(file) {
    return fs.readFileSync(this.path(file), "utf8").trimEnd();
  }

  /** Each program gets its arguments, and returns what it prints, or `{status, stdout, stderr}`. */
  fake(programs) {
    for (const name of Object.keys(programs))
      if (!this.has(`/usr/bin/${name}`)) fs.symlinkSync(FAKE, this.path(`/usr/bin/${name}`));
    Object.assign(this.#programs, programs);
    return this;
  }

  /** From now on, `answer` is the answer to each call of `program` whose line holds `words`. It may be a real program. */
  spoil(call, answer) {
    const [program, ...words] = call.split(" ");
    if (!this.#programs[program]) this.fake({ [program]: () => ({ status: "real" }) });
    this.#faults.push({ program, words: words.join(" "), answer });
    return this;
  }

  /** Takes back every `spoil`. */
  mend() {
    this.#faults.length = 0;
    return this;
  }

  called(pattern) {
    return this.calls.filter((call) => pattern.test(call));
  }

  #answer(words) {
    const [program, ...args] = words.map((word) => word.replaceAll(this.root, ""));
    const line = [program, ...args].join(" ");
    const fault = this.#faults.findLast((one) => one.program === program && line.includes(one.words));
    if (fault) fault.met = true;
    const answer = fault?.answer ?? this.#programs[program](args);
    if (answer === undefined) throw new Error(`The fake does not know: ${line}`);
    if (answer.status !== "real") this.calls.push(line);
    return typeof answer === "string" ? { stdout: answer } : answer;
  }

  #serve(socket, errors) {
    let received = "";
    socket.setEncoding("utf8").on("error", () => undefined);
    socket.on("data", (data) => {
      const [count, ...words] = (received += data).split("\0");
      if (words.length <= Number(count)) return;
      try {
        const { status = 0, stdout = "", stderr = "" } = this.#answer(words.slice(0, -1));
        socket.end(`${status}\0${stdout}\0${stderr}\0`);
      } catch (error) {
        errors.push(error);
        socket.end("127\0\0\0");
      }
    });
  }

  /** `last` is the last error that a script explained, and all that followed it. */
  async run([program, ...args], { input = "", env = {} } = {}) {
    const errors = [];
    const server = net.createServer((socket) => this.#serve(socket, errors)).listen(0, "127.0.0.1");
    await once(server, "listening");
    let calls = 0;
    server.on("connection", () => {
      if (++calls < this.mostCalls) return;
      errors.push(new Error(`The script has not ended after ${this.mostCalls} calls.`));
      child.kill();
    });
    const child = spawn(program, args, {
      ...user,
      cwd: this.path("/root"),
      env: {
        PATH: `${this.path("/usr/bin")}:${this.path("/bin")}`,
        TMPDIR: this.path("/tmp"),
        HETZNER_K3S_ROOT: this.root,
        BASH_ENV: ENVIRONMENT,
        FAKE_PORT: server.address().port,
        DISABLED_GUARD: process.env.DISABLED_GUARD,
        ...env,
      },
    });
    child.stdin.on("error", () => undefined).end(input);
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    server.close();
    if (this.has("/guards")) recordGuards(this.read("/guards").split("\n"));
    if (errors.length > 0) throw errors[0];
    // Or the test would show nothing.
    expect(this.#faults.filter(({ met }) => !met)).toEqual([]);
    const parts = stderr.split(new RegExp(`^(${this.name}|error): `, "m"));
    return { status, stdout, stderr, last: parts.at(-1), standsAlone: parts.at(-2) === "error" };
  }

  script(name, args = [], options = {}) {
    return this.run([path.join(options.runtime ?? RUNTIME, name), ...args], options);
  }

  /** Runs a step, and holds what goes in and what comes out to its definition. */
  async step(step, { settings = {}, input = {}, once = {}, ...options } = {}) {
    const json = (part, value) => JSON.stringify(step[part].strict().parse(value));
    const args = [this.name, json("settings", settings), json("once", once), `${OLDEST_RUNTIME}`];
    const run = await this.script(step.script, args, { ...options, input: json("input", input) });
    return {
      ...run,
      result: run.status === 0 ? step.result.strict().parse(JSON.parse(run.stdout)) : undefined,
    };
  }
}
