"""The methods that the page can call. `web/src/methods.ts` is generated from these classes."""
