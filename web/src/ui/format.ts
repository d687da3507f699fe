// Numbers and dates in the page's language.

export class Formats {
  #numberFormats = new Map<string, Intl.NumberFormat>();
  #locale?: string;

  constructor(readonly lang: string) {
    try {
      [this.#locale] = Intl.getCanonicalLocales(lang);
    } catch {
      // A missing or malformed `lang` leaves the browser's own.
    }
  }

  number(value: number, options: Intl.NumberFormatOptions = {}) {
    const key = JSON.stringify(options);
    const format = this.#numberFormats.get(key) ?? new Intl.NumberFormat(this.#locale, options);
    this.#numberFormats.set(key, format);
    return format.format(value);
  }

  cost(usd: number) {
    const maximumFractionDigits = usd < 0.1 ? 4 : 2;
    return this.number(usd, { style: "currency", currency: "USD", maximumFractionDigits });
  }

  duration(seconds: number) {
    if (seconds >= 1) return this.#unit(seconds, "second");
    return this.#unit(Math.max(1, Math.round(seconds * 1000)), "millisecond");
  }

  size(bytes: number) {
    if (bytes >= 1e9) return this.#unit(bytes / 1e9, "gigabyte");
    if (bytes >= 1e6) return this.#unit(bytes / 1e6, "megabyte");
    if (bytes === 0) return this.#unit(0, "kilobyte");
    return this.#unit(Math.max(bytes / 1e3, 0.1), "kilobyte");
  }

  date(seconds: number) {
    const style = { dateStyle: "medium", timeStyle: "short" } as const;
    return new Date(seconds * 1000).toLocaleString(this.#locale, style);
  }

  #unit(value: number, unit: string) {
    return this.number(value, { style: "unit", unit, maximumFractionDigits: 1 });
  }
}
