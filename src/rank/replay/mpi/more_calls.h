/* more_calls.h: the functions that mpi_signatures.h lacks, because only a replay needs them. Their
 * signatures have the same form. A kind may also be a role as in roles.h, such as ">i". */
#pragma once

// clang-format off
#define RK_KEYVAL_SIGNATURE ">i:keyval <v:extra_state"

/** Expands X(name without "MPI_", signature). Each has a binding in Fortran. */
#define RK_MORE_SIGNATURES(X) \
    X(Add_error_class, ">i:errorclass") \
    X(Add_error_code, "i:errorclass >i:errorcode") \
    X(Add_error_string, "i:errorcode s:string") \
    X(Attr_delete, "c:comm i:keyval") \
    X(Attr_get, "c:comm i:keyval >v:attribute_val p:flag") \
    X(Attr_put, "c:comm i:keyval <v:attribute_val") \
    X(Comm_call_errhandler, "c:comm i:errorcode") \
    X(Comm_create_errhandler, "@error:comm_errhandler_fn >h:errhandler") \
    X(Comm_create_keyval, "@copy:copy_fn @delete:delete_fn " RK_KEYVAL_SIGNATURE) \
    X(Comm_free_keyval, "=i:keyval") \
    X(Errhandler_create, "@error:function >h:errhandler") \
    X(Errhandler_get, "c:comm >h:errhandler") \
    X(Errhandler_set, "c:comm h:errhandler") \
    X(Error_class, "i:errorcode >i:errorclass") \
    X(Error_string, "i:errorcode >s:string p:resultlen") \
    X(File_call_errhandler, "f:fh i:errorcode") \
    X(File_create_errhandler, "@file_error:file_errhandler_fn >h:errhandler") \
    X(Get_library_version, ">s:version p:resultlen") \
    X(Get_version, ">i:version >i:subversion") \
    X(Grequest_complete, "q:request") \
    X(Grequest_start, "@query:query_fn @free:free_fn @cancel:cancel_fn <v:extra_state " \
      "Q:request") \
    X(Info_create, ">h:info") \
    X(Info_delete, "h:info s:key") \
    X(Info_dup, "h:info >h:newinfo") \
    X(Info_free, "=h:info") \
    X(Info_get, "h:info s:key i:valuelen >s:value p:flag") \
    X(Info_get_nkeys, "h:info >i:nkeys") \
    X(Info_get_nthkey, "h:info i:n >s:key") \
    X(Info_get_string, "h:info s:key =i:buflen >s[buflen]:value p:flag") \
    X(Info_get_valuelen, "h:info s:key >i:valuelen p:flag") \
    X(Info_set, "h:info s:key s:value") \
    X(Is_thread_main, "p:flag") \
    X(Keyval_create, "@copy:copy_fn @delete:delete_fn " RK_KEYVAL_SIGNATURE) \
    X(Keyval_free, "=i:keyval") \
    X(Query_thread, "p:provided") \
    X(Session_call_errhandler, "h:session i:errorcode") \
    X(Session_create_errhandler, "@error:session_errhandler_fn >h:errhandler") \
    X(Session_get_errhandler, "h:session >h:errhandler") \
    X(Session_get_info, "h:session p:info_used") \
    X(Session_get_nth_pset, "h:session h:info i:n =i:pset_len >s[pset_len]:pset_name") \
    X(Session_get_num_psets, "h:session h:info >i:npset_names") \
    X(Session_get_pset_info, "h:session s:pset_name >h:info") \
    X(Session_set_errhandler, "h:session h:errhandler") \
    X(Status_set_cancelled, "p:status i:flag") \
    X(Status_set_elements, "p:status t:datatype n:count") \
    X(Status_set_elements_x, "p:status t:datatype l:count") \
    X(Test_cancelled, ".S:status p:flag") \
    X(Type_create_keyval, "@copy:copy_fn @delete:delete_fn " RK_KEYVAL_SIGNATURE) \
    X(Type_free_keyval, "=i:keyval") \
    X(Win_call_errhandler, "w:win i:errorcode") \
    X(Win_create_errhandler, "@error:win_errhandler_fn >h:errhandler") \
    X(Win_create_keyval, "@copy:copy_fn @delete:delete_fn " RK_KEYVAL_SIGNATURE) \
    X(Win_free_keyval, "=i:keyval")

#define RK_CONVERSIONS(Y, stem, kind) \
    Y(MPI_##stem##_c2f, kind ":handle") Y(MPI_##stem##_f2c, "i:handle") \
    Y(MPI_##stem##_toint, kind ":handle") Y(MPI_##stem##_fromint, "i:handle")

#define RK_BUFFERS_OF(Y, stem, first) \
    Y(MPI_##stem##_attach_buffer, first " <v:buffer n:size") \
    Y(MPI_##stem##_attach_buffer_c, first " <v:buffer n:size") \
    Y(MPI_##stem##_detach_buffer, first " >v:buffer_addr >n:size") \
    Y(MPI_##stem##_detach_buffer_c, first " >v:buffer_addr >n:size") \
    Y(MPI_##stem##_flush_buffer, first) Y(MPI_##stem##_iflush_buffer, first " Q:request")

/** Expands Y(name, signature) for those that are wrapped only in C, also under the prefix "P". */
#define RK_C_SIGNATURES(Y) \
    RK_CONVERSIONS(Y, Comm, "c") RK_CONVERSIONS(Y, Errhandler, "h") RK_CONVERSIONS(Y, File, "f") \
    RK_CONVERSIONS(Y, Group, "g") RK_CONVERSIONS(Y, Info, "h") RK_CONVERSIONS(Y, Message, "h") \
    RK_CONVERSIONS(Y, Op, "o") RK_CONVERSIONS(Y, Request, "q") RK_CONVERSIONS(Y, Session, "h") \
    RK_CONVERSIONS(Y, Type, "t") RK_CONVERSIONS(Y, Win, "w") \
    RK_BUFFERS_OF(Y, Comm, "c:comm") RK_BUFFERS_OF(Y, Session, "h:session") \
    Y(MPI_Abi_get_fortran_booleans, "i:logical_size >b[logical_size]:logical_true " \
      ">b[logical_size]:logical_false >i:is_set") \
    Y(MPI_Abi_get_fortran_info, ">h:info") \
    Y(MPI_Abi_get_info, ">h:info") \
    Y(MPI_Abi_get_version, ">i:abi_major >i:abi_minor") \
    Y(MPI_Abi_set_fortran_booleans, "i:logical_size") \
    Y(MPI_Abi_set_fortran_info, "h:info") \
    Y(MPI_Address, "") \
    Y(MPI_Aint_add, "") \
    Y(MPI_Aint_diff, "") \
    Y(MPI_Buffer_flush, "") \
    Y(MPI_Buffer_iflush, ">q:request") \
    Y(MPI_Finalized, "") \
    Y(MPI_Get_address, "") \
    Y(MPI_Get_hw_resource_info, ">h:hw_info") \
    Y(MPI_Info_create_env, ".i:argc .v:argv >h:info") \
    Y(MPI_Initialized, "") \
    Y(MPI_Pcontrol, "i:level") \
    Y(MPI_Remove_error_class, "i:errorclass") \
    Y(MPI_Remove_error_code, "i:errorcode") \
    Y(MPI_Remove_error_string, "i:errorcode") \
    Y(MPI_Status_c2f, ".S:c_status >S:f_status") \
    Y(MPI_Status_c2f08, ".S:c_status >S:f08_status") \
    Y(MPI_Status_f082c, ".S:f08_status >S:c_status") \
    Y(MPI_Status_f082f, ".S:f08_status >S:f_status") \
    Y(MPI_Status_f2c, ".S:f_status >S:c_status") \
    Y(MPI_Status_f2f08, ".S:f_status >S:f08_status") \
    Y(MPI_Status_get_error, ".S:status >i:error") \
    Y(MPI_Status_get_source, ".S:status >i:source") \
    Y(MPI_Status_get_tag, ".S:status >i:tag") \
    Y(MPI_Status_set_error, "p:status i:error") \
    Y(MPI_Status_set_source, "p:status i:source") \
    Y(MPI_Status_set_tag, "p:status i:tag") \
    Y(MPI_Type_extent, "t:datatype p:extent") \
    Y(MPI_Type_get_value_index, "t:value_type t:index_type >t:pair_type") \
    Y(MPI_Type_hindexed, "i:count N:blocklengths p:displacements t:oldtype +t:newtype") \
    Y(MPI_Type_hvector, "i:count i:blocklength .l:stride t:oldtype +t:newtype") \
    Y(MPI_Type_lb, "t:datatype p:lb") \
    Y(MPI_Type_struct, "i:count N:blocklengths p:displacements p:types +t:newtype") \
    Y(MPI_Type_ub, "t:datatype >l:ub") \
    Y(MPIX_Comm_create_errhandler_x, "@error_x:fn @free:destructor <v:state >h:errhandler") \
    Y(MPIX_File_create_errhandler_x, "@file_error_x:fn @free:destructor <v:state >h:errhandler") \
    Y(MPIX_GPU_query_support, "i:gpu_type >i:is_supported") \
    Y(MPIX_Op_create_x, "@operator_x:fn @free:destructor i:commute <v:state +o:op") \
    Y(MPIX_Query_cuda_support, "") \
    Y(MPIX_Query_hip_support, "") \
    Y(MPIX_Query_rocm_support, "") \
    Y(MPIX_Query_ze_support, "") \
    Y(MPIX_Session_create_errhandler_x, "@error_x:fn @free:destructor <v:state >h:errhandler") \
    Y(MPIX_Win_create_errhandler_x, "@error_x:fn @free:destructor <v:state >h:errhandler")

/** The twins with large counts whose parameters differ from those of the plain function. */
#define RK_LARGE_SIGNATURES(Y) \
    Y(MPI_Op_create_c, "@operator_c:user_fn i:commute +o:op") \
    Y(MPI_Type_get_contents_c, "t:datatype l:max_integers l:max_addresses l:max_large_counts " \
      "l:max_datatypes p:integers p:addresses >l[max_large_counts]:large_counts p:datatypes") \
    Y(MPI_Type_get_envelope_c, "t:datatype >l:num_integers >l:num_addresses " \
      ">l:num_large_counts >l:num_datatypes p:combiner")

/** What MPICH's Fortran bindings call instead of the standard's functions on attributes. */
#define RK_INTERNAL_SIGNATURES(Y) \
    Y(MPII_Comm_get_attr, "c:comm i:keyval >V:attribute_val p:flag") \
    Y(MPII_Comm_set_attr, "c:comm i:keyval <v:attribute_val") \
    Y(MPII_Keyval_set_proxy, "i:keyval @copy_proxy:copy_proxy @delete_proxy:delete_proxy") \
    Y(MPII_Type_get_attr, "t:datatype i:keyval >V:attribute_val p:flag") \
    Y(MPII_Type_set_attr, "t:datatype i:keyval <v:attribute_val") \
    Y(MPII_Win_get_attr, "w:win i:keyval >V:attribute_val p:flag") \
    Y(MPII_Win_set_attr, "w:win i:keyval <v:attribute_val")

/**
 * Expands Z(name) for functions that cannot be replayed, and are wrapped only to be named. Of a
 * family, such as MPI_T, those are enough that must come first.
 */
#define RK_UNCOVERED_CALLS(Z) \
    Z(MPI_Register_datarep) Z(MPI_Register_datarep_c) Z(MPI_Request_get_status_all) \
    Z(MPI_Request_get_status_any) Z(MPI_Request_get_status_some) Z(MPI_T_init_thread) \
    Z(MPIX_Async_start) Z(MPIX_Comm_ack_failed) Z(MPIX_Comm_agree) Z(MPIX_Comm_failure_ack) \
    Z(MPIX_Comm_failure_get_acked) Z(MPIX_Comm_get_failed) Z(MPIX_Comm_iagree) \
    Z(MPIX_Comm_is_revoked) Z(MPIX_Comm_ishrink) Z(MPIX_Comm_revoke) Z(MPIX_Comm_shrink) \
    Z(MPIX_Comm_test_threadcomm) Z(MPIX_Delete_error_class) Z(MPIX_Delete_error_code) \
    Z(MPIX_Delete_error_string) Z(MPIX_Grequest_class_create) Z(MPIX_Grequest_start) \
    Z(MPIX_Info_set_hex) Z(MPIX_Request_is_complete) Z(MPIX_Start_progress_thread) \
    Z(MPIX_Stream_comm_create) Z(MPIX_Stream_comm_create_multiplex) Z(MPIX_Stream_create) \
    Z(MPIX_Stream_progress) Z(MPIX_Threadcomm_init) Z(MPIX_Type_iov) Z(MPIX_Type_iov_len)

/** The same for what the removed C++ bindings, and MPICH's for Fortran, do behind the interface. */
#define RK_UNCOVERED_INTERNALS(Z) \
    Z(MPII_Errhandler_set_cxx) Z(MPII_Grequest_set_lang_f77) Z(MPII_Op_set_cxx) \
    Z(ompi_attr_create_keyval) Z(ompi_errhandler_create) Z(ompi_op_set_cxx_callback)
// clang-format on
