//! Sorts short lists. Each use of the standard library's sort, or of `collect` into a map, adds kilobytes to the
//! first load.

/// Of items with the same key, only the last stays.
pub(super) fn in_order<T, K: Ord>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut sorted: Vec<T> = Vec::new();
    for item in items {
        match sorted.binary_search_by_key(&key(&item), &key) {
            Ok(place) => sorted[place] = item,
            Err(place) => sorted.insert(place, item),
        }
    }
    sorted
}
