/** The schedules that k3s runs. It drops its cron library's error over any other, and then takes no snapshot. */
import { Rejection } from "../base/fields";
import { quote } from "../base/problems";

interface Unit {
  name: string;
  least: number;
  most: number;
  /** For the numbers from `least` on. */
  words?: string[];
}

const UNITS: Unit[] = [
  { name: "minute", least: 0, most: 59 },
  { name: "hour", least: 0, most: 23 },
  { name: "day of the month", least: 1, most: 31 },
  { name: "month", least: 1, most: 12, words: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") },
  { name: "weekday", least: 0, most: 6, words: "sun mon tue wed thu fri sat".split(" ") },
];
const LONGEST_MONTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const DESCRIPTOR = /^@(hourly|daily|midnight|weekly|monthly|yearly|annually|every (\d+(\.\d+)?(h|m|s|ms))+)$/;

/** Those of one element of a list, such as `*`, `5`, `mon-fri` or `10/5`. */
function numbersOf(element: string, { name, least, most, words = [] }: Unit): number[] | Rejection {
  const [, from = "", to, step] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(element) ?? [];
  const read = (text: string): number =>
    /^\d+$/.test(text) ? Number(text) : least + words.indexOf(text.toLowerCase());
  const all = /^[*?](\/\d+)?$/.test(element);
  const first = all ? least : read(from);
  const open = all || step !== undefined;
  const last = to === undefined ? (open ? most : first) : read(to);
  const cause = `k3s cannot read ${quote(element)} as the ${name}, and would never take a snapshot`;
  if (Math.min(first, last) < least || Math.max(first, last) > most) {
    const sunday = name === "weekday" ? "; Sunday is 0" : "";
    return new Rejection(cause, `Use ${least} to ${most}${sunday}`);
  }
  if (first > last) return new Rejection(cause, `Write it as ${first}-${most},${least}-${last}`);
  const stride = Number(step ?? 1);
  if (stride === 0) return new Rejection(cause, "Use a step of 1 or more");
  return Array.from(
    { length: Math.floor((last - first) / stride) + 1 },
    (_, index) => first + index * stride,
  );
}

function checkFields(fields: readonly string[]): Rejection | undefined {
  const read = UNITS.map((unit, index) =>
    (fields[index] ?? "").split(",").flatMap((one): (number | Rejection)[] => [numbersOf(one, unit)].flat()),
  );
  const rejection = read.flat().find((one) => one instanceof Rejection);
  if (rejection) return rejection;
  const [, , days = [], months = []] = read as number[][];
  // Otherwise a matching weekday is enough.
  const byDateAlone = fields[4]?.split(",").some((element) => /^[*?](\/1)?$/.test(element));
  const exists = months.some((month) => days.some((day) => day <= (LONGEST_MONTHS[month - 1] ?? 0)));
  return byDateAlone && !exists
    ? new Rejection("no year has this date, so k3s would never take a snapshot", "Choose an earlier day")
    : undefined;
}

/** k3s looks for a file of that name, so its case matters. */
function isTimeZone(name: string): boolean {
  try {
    const { timeZone } = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions();
    return timeZone.toLowerCase() === name.toLowerCase() ? timeZone === name : /^[A-Z]/.test(name);
  } catch {
    return name === "Local";
  }
}

export function checkSchedule(text: string): Rejection | undefined {
  const [, zone, schedule = ""] = /^(?:(?:CRON_)?TZ=(\S+) +)?(.*)$/s.exec(text) ?? [];
  if (zone !== undefined && !isTimeZone(zone))
    return new Rejection(`${quote(zone)} is not a time zone`, 'Write it as in "CRON_TZ=Europe/Berlin"');
  if (DESCRIPTOR.test(schedule)) return undefined;
  const fields = schedule.trim().split(/\s+/);
  if (fields.length === UNITS.length) return checkFields(fields);
  return new Rejection(
    `${quote(text)} is not a schedule that k3s accepts`,
    'Give five cron fields such as "0 */6 * * *", or "@daily", or "@every 2h"',
  );
}
