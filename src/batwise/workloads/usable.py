from batwise.workloads.ids import id_order as id_order
