// Checks a value against someone else's JSON Schema, as py_agent/hosts/native/host.py does.
import { format, type Schema, Validator } from "@cfworker/json-schema";

// In JSON Schema a format describes a string, and does not constrain it.
for (const name of Object.keys(format)) delete format[name];

function compiles(pattern: string) {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}

/** The validator uses the `u` flag, which refuses needless escapes such as `\_`. */
function readPatterns(key: string, value: unknown) {
  if (key !== "pattern" || typeof value !== "string" || compiles(value)) return value;
  const strict = value.replace(/\\(.)/gsu, (whole, escaped: string) =>
    /[a-z0-9]/i.test(escaped) ? whole : `\\u{${escaped.codePointAt(0)?.toString(16)}}`,
  );
  // One in another dialect is left to the tool.
  return compiles(strict) ? strict : undefined;
}

export function schemaProblems(schema: string, value: string): string {
  const validator = new Validator(JSON.parse(schema, readPatterns) as Schema, "2020-12", false);
  const { errors } = validator.validate(JSON.parse(value));
  return JSON.stringify(errors.map((each) => `${each.instanceLocation}: ${each.error}`));
}
