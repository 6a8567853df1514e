declare i32 @__rosehip_thread_idx_y()
declare i32 @__rosehip_grid_dim_x()
; after
declare range(i32 0, 1024) i32 @__rosehip_thread_idx_y()
declare range(i32 1, -2147483648) i32 @__rosehip_grid_dim_x()
