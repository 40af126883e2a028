//! Users' serde types as rows.

#[cfg(feature = "parquet")]
mod column_cell;
mod row;
mod text_cell;
mod to_cells;
mod trace;
#[cfg(feature = "parquet")]
mod value_cell;

#[cfg(feature = "parquet")]
pub use self::column_cell::ColumnCell;
pub use self::row::Layout;
pub use self::text_cell::TextCell;
pub use self::to_cells::{Cells, Name, for_each_cell};
#[cfg(feature = "parquet")]
pub use self::trace::columns_of;
