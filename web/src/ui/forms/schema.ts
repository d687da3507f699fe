// Reads a question's schema, as py_agent/schema/forms.py has flattened it.

export interface Schema {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  format?: string;
  nullable?: boolean;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface Field extends Schema {
  /** Its key in the answer. Undefined if it is the whole answer. */
  key?: string;
  /** The name of its input. A checkbox in a list adds its number. */
  name: string;
  isRequired: boolean;
}

export function fieldsOf(schema: Schema): Field[] {
  if (!schema.properties) return [{ ...schema, name: "field", isRequired: true }];
  return Object.entries(schema.properties).map(([key, field], at) => {
    return {
      ...field,
      key,
      name: `field${at}`,
      isRequired: Boolean(schema.required?.includes(key)),
    };
  });
}

/** Undefined for what is typed. */
export const choicesOf = ({ type, enum: choices }: Schema) =>
  choices ?? (type === "boolean" ? [true, false] : undefined);

/** A checkbox cannot be left unanswered, so it suits only a yes or no that has a default. */
export const isCheckbox = (field: Field) =>
  field.key !== undefined && field.type === "boolean" && !field.enum && "default" in field;
