// Reads a date that has no time, such as "2026-01-01", in the zone that its chart is drawn in.
// JavaScript takes it for UTC, so west of Greenwich a chart would show the day or the month before.

const DATE_ALONE = /^\d{4}(-\d\d){0,2}$/;
const UTC_OPTION = /"(timeUnit|unit|type)":\s*"(binned)?utc|"utc":\s*true/;

const { parse } = Date;

/** Call it before a chart reads its data. The worker draws one chart at a time. */
export function readDatesFor(json: string) {
  const zone = UTC_OPTION.test(json) ? "Z" : "";
  Date.parse = (text) => parse(DATE_ALONE.test(text) ? `${text}T00:00${zone}` : text);
}
