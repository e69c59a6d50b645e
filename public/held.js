// Keeps a new chat's attachments through a reload. They are too large for `localStorage`, where its text is.

const DATABASE = "held";
const STORE = "files";
const KEY = "new chat";

/**
 * @param {(store: IDBObjectStore) => IDBRequest} deed
 * @returns {Promise<File[] | undefined>}
 */
function withStore(deed) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(DATABASE);
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    opening.onerror = reject;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction(STORE, "readwrite");
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = reject;
      const request = deed(transaction.objectStore(STORE));
      opening.result.close();
    };
  });
}

/** @param {File[]} files */
export const holdFiles = (files) =>
  withStore((store) => store.put(files, KEY)).then(
    () => true,
    () => false,
  );

export const heldFiles = async () => (await withStore((store) => store.get(KEY)).catch(() => [])) ?? [];
