//! The budget, and buffers from the allocator and from the system.

use std::sync::Arc;
use std::thread;

use firesteel_base::{ErrorKind, Pages, Pool, prefetch};

/// Lengths on both sides of the size from which a buffer of 8-byte items is mapped.
const LENGTHS: [usize; 6] = [0, 1, 1000, (1 << 16) - 1, 1 << 16, (1 << 18) + 1];

#[test]
fn a_pool_refuses_what_it_has_no_room_for_and_takes_bytes_back() {
    let pool = Pool::new(100);
    let (mut first, mut second) = (pool.reserve(), pool.reserve());
    assert!(first.try_resize(60));
    assert!(!second.try_resize(41) && !second.try_resize(usize::MAX));
    assert_eq!((second.bytes(), second.fair_share(), first.fair_share()), (0, 30, 75));
    assert!(second.try_resize(40));
    drop(first);
    assert_eq!(pool.used(), 40);
}

#[test]
fn an_overdrawn_pool_lets_a_reservation_shrink_but_not_grow() {
    let pool = Pool::new(100);
    let mut forced = pool.reserve();
    forced.resize(300);
    assert_eq!(pool.reserve().fair_share(), 0);
    assert!(forced.try_resize(200) && !forced.try_resize(201));
    assert_eq!(pool.used(), 200);
}

#[test]
fn threads_together_never_pass_the_limit() {
    let pool = Pool::new(100);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut reservation = pool.reserve();
                for round in 0..20_000 {
                    let _ = reservation.try_resize(round % 70);
                    assert!(pool.used() <= 100);
                }
            });
        }
    });
    assert_eq!(pool.used(), 0);
}

#[test]
fn zeroed_pages_hold_what_is_written_and_move_between_threads() {
    for len in LENGTHS {
        let mut pages = Pages::<u64>::zeroed(len).unwrap();
        assert!(*pages == vec![0; len]);
        assert_eq!(pages.as_raw().as_ptr().cast_const(), pages.as_ptr());
        pages.iter_mut().zip(1..).for_each(|(item, number)| *item = number);
        assert!(thread::spawn(move || pages.iter().copied().eq(1..=len as u64)).join().unwrap());
    }
}

#[test]
fn each_item_is_dropped_once() {
    let shared = Arc::new(());
    for len in LENGTHS {
        let mut pages = Pages::<Option<Arc<()>>>::defaults(len).unwrap();
        assert!(pages.iter().all(Option::is_none));
        pages.fill(Some(shared.clone()));
        assert_eq!(Arc::strong_count(&shared), 1 + len);
        drop(pages);
        assert_eq!(Arc::strong_count(&shared), 1);
    }
}

#[test]
fn items_of_any_default_size_and_alignment_fit() {
    #[derive(Default)]
    #[repr(align(16384))]
    struct Aligned(u8);

    assert!(Pages::<String>::defaults(1 << 16).unwrap().iter().all(String::is_empty));
    assert_eq!(Pages::<()>::defaults(1000).unwrap().len(), 1000);
    let aligned = Pages::<Aligned>::defaults(64).unwrap();
    assert!(aligned.as_ptr().is_aligned() && aligned.iter().all(|item| item.0 == 0));
}

#[test]
fn more_than_the_address_space_is_an_error() {
    for len in [1 << 58, usize::MAX] {
        assert_eq!(Pages::<u64>::zeroed(len).err().unwrap().kind(), ErrorKind::Io);
    }
}

#[test]
fn a_prefetch_takes_any_address_and_changes_nothing() {
    let value = 7u8;
    [&raw const value, std::ptr::null(), std::ptr::dangling()].into_iter().for_each(prefetch);
    assert_eq!(value, 7);
}
