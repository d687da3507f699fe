"""Scripts that read and write a whole IndexedDB database, without py-agent's own code."""

_DONE = """const done = (request) => new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
});"""

#: Takes a name. Gives the `version`, and `stores` as lists of [key, value], with bytes as lists.
DUMP = f"""async (name) => {{
    {_DONE}
    const [database, stores] = [await done(indexedDB.open(name)), {{}}];
    for (const name of database.objectStoreNames) {{
        const store = database.transaction(name).objectStore(name);
        const [keys, values] = await Promise.all([done(store.getAllKeys()), done(store.getAll())]);
        const plain = values.map((value) => value instanceof Uint8Array ? [...value] : value);
        stores[name] = keys.map((key, at) => [key, plain[at]]);
    }}
    database.close();
    return {{version: database.version, stores}};
}}"""

#: Takes a name and what `DUMP` gave.
RESTORE = f"""async ([name, {{version, stores}}]) => {{
    {_DONE}
    const request = indexedDB.open(name, version);
    request.onupgradeneeded = () => {{
        for (const [name, rows] of Object.entries(stores)) {{
            const keyPath = name === "conversations" ? "id" : null;
            const store = request.result.createObjectStore(name, {{keyPath}});
            for (const [key, value] of rows) {{
                store.put(name === "blobs" ? new Uint8Array(value) : value, keyPath ? undefined : key);
            }}
        }}
    }};
    (await done(request)).close();
}}"""  # noqa: E501
