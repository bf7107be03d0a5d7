/* mpi_signatures.h: the parameters of MPI's functions, under the standard's names. Plain C, since
 * the preload library includes it.
 *
 * A signature is a list of KIND:NAME. The kinds are:
 *   i  int                 l  64-bit integer      n  int, but MPI_Count in the function's "_c" twin
 *   b  data buffer         s  string              N  array of counts
 *   c  communicator        t  datatype            o  operator            q  request
 *   g  group               w  window              f  file                h  any other handle
 *   p  any other pointer
 * A handle's letter as a capital is a pointer to one. After '+' it is a pointer to a handle that
 * the call makes, and after '-' to one that it frees. */
#pragma once

/**
 * Expands X(name without "MPI_", number of parameters, whether it makes, frees or commits a handle,
 * signature) for each function, in the order of strcmp().
 */
// clang-format off
#define RK_MPI_SIGNATURES(X) \
    X(Abort, 2, false, "c:comm i:errorcode") \
    X(Accumulate, 9, false, "b:origin_addr n:origin_count t:origin_datatype i:target_rank " \
      "l:target_disp n:target_count t:target_datatype o:op w:win") \
    X(Allgather, 7, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount t:recvtype " \
      "c:comm") \
    X(Allgather_init, 9, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype c:comm h:info Q:request") \
    X(Allgatherv, 8, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf N:recvcounts p:displs " \
      "t:recvtype c:comm") \
    X(Allgatherv_init, 10, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf N:recvcounts " \
      "p:displs t:recvtype c:comm h:info Q:request") \
    X(Alloc_mem, 3, false, "l:size h:info p:baseptr") \
    X(Allreduce, 6, false, "b:sendbuf b:recvbuf n:count t:datatype o:op c:comm") \
    X(Allreduce_init, 8, false, "b:sendbuf b:recvbuf n:count t:datatype o:op c:comm h:info " \
      "Q:request") \
    X(Alltoall, 7, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount t:recvtype " \
      "c:comm") \
    X(Alltoall_init, 9, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype c:comm h:info Q:request") \
    X(Alltoallv, 9, false, "b:sendbuf N:sendcounts p:sdispls t:sendtype b:recvbuf N:recvcounts " \
      "p:rdispls t:recvtype c:comm") \
    X(Alltoallv_init, 11, false, "b:sendbuf N:sendcounts p:sdispls t:sendtype b:recvbuf " \
      "N:recvcounts p:rdispls t:recvtype c:comm h:info Q:request") \
    X(Alltoallw, 9, false, "b:sendbuf N:sendcounts p:sdispls p:sendtypes b:recvbuf N:recvcounts " \
      "p:rdispls p:recvtypes c:comm") \
    X(Alltoallw_init, 11, false, "b:sendbuf N:sendcounts p:sdispls p:sendtypes b:recvbuf " \
      "N:recvcounts p:rdispls p:recvtypes c:comm h:info Q:request") \
    X(Barrier, 1, false, "c:comm") \
    X(Barrier_init, 3, false, "c:comm h:info Q:request") \
    X(Bcast, 5, false, "b:buffer n:count t:datatype i:root c:comm") \
    X(Bcast_init, 7, false, "b:buffer n:count t:datatype i:root c:comm h:info Q:request") \
    X(Bsend, 6, false, "b:buf n:count t:datatype i:dest i:tag c:comm") \
    X(Bsend_init, 7, false, "b:buf n:count t:datatype i:dest i:tag c:comm Q:request") \
    X(Buffer_attach, 2, false, "b:buffer i:size") \
    X(Buffer_detach, 2, false, "p:buffer_addr p:size") \
    X(Cancel, 1, false, "Q:request") \
    X(Cart_coords, 4, false, "c:comm i:rank i:maxdims p:coords") \
    X(Cart_create, 6, true, "c:comm_old i:ndims p:dims p:periods i:reorder +c:comm_cart") \
    X(Cart_get, 5, false, "c:comm i:maxdims p:dims p:periods p:coords") \
    X(Cart_map, 5, false, "c:comm i:ndims p:dims p:periods p:newrank") \
    X(Cart_rank, 3, false, "c:comm p:coords p:rank") \
    X(Cart_shift, 5, false, "c:comm i:direction i:disp p:rank_source p:rank_dest") \
    X(Cart_sub, 3, true, "c:comm p:remain_dims +c:newcomm") \
    X(Cartdim_get, 2, false, "c:comm p:ndims") \
    X(Close_port, 1, false, "s:port_name") \
    X(Comm_accept, 5, true, "s:port_name h:info i:root c:comm +c:newcomm") \
    X(Comm_compare, 3, false, "c:comm1 c:comm2 p:result") \
    X(Comm_connect, 5, true, "s:port_name h:info i:root c:comm +c:newcomm") \
    X(Comm_create, 3, true, "c:comm g:group +c:newcomm") \
    X(Comm_create_from_group, 5, true, "g:group s:stringtag h:info h:errhandler +c:newcomm") \
    X(Comm_create_group, 4, true, "c:comm g:group i:tag +c:newcomm") \
    X(Comm_delete_attr, 2, false, "c:comm i:comm_keyval") \
    X(Comm_disconnect, 1, true, "-c:comm") \
    X(Comm_dup, 2, true, "c:comm +c:newcomm") \
    X(Comm_dup_with_info, 3, true, "c:comm h:info +c:newcomm") \
    X(Comm_free, 1, true, "-c:comm") \
    X(Comm_get_attr, 4, false, "c:comm i:comm_keyval p:attribute_val p:flag") \
    X(Comm_get_errhandler, 2, false, "c:comm p:errhandler") \
    X(Comm_get_info, 2, false, "c:comm p:info_used") \
    X(Comm_get_name, 3, false, "c:comm p:comm_name p:resultlen") \
    X(Comm_get_parent, 1, false, "C:parent") \
    X(Comm_group, 2, true, "c:comm +g:group") \
    X(Comm_idup, 3, true, "c:comm +c:newcomm Q:request") \
    X(Comm_idup_with_info, 4, true, "c:comm h:info +c:newcomm Q:request") \
    X(Comm_join, 2, true, "i:fd +c:intercomm") \
    X(Comm_rank, 2, false, "c:comm p:rank") \
    X(Comm_remote_group, 2, true, "c:comm +g:group") \
    X(Comm_remote_size, 2, false, "c:comm p:size") \
    X(Comm_set_attr, 3, false, "c:comm i:comm_keyval p:attribute_val") \
    X(Comm_set_errhandler, 2, false, "c:comm h:errhandler") \
    X(Comm_set_info, 2, false, "c:comm h:info") \
    X(Comm_set_name, 2, false, "c:comm s:comm_name") \
    X(Comm_size, 2, false, "c:comm p:size") \
    X(Comm_spawn, 8, true, "s:command p:argv i:maxprocs h:info i:root c:comm +c:intercomm " \
      "p:errcodes") \
    X(Comm_spawn_multiple, 9, true, "i:count p:commands p:argv p:maxprocs p:info i:root c:comm " \
      "+c:intercomm p:errcodes") \
    X(Comm_split, 4, true, "c:comm i:color i:key +c:newcomm") \
    X(Comm_split_type, 5, true, "c:comm i:split_type i:key h:info +c:newcomm") \
    X(Comm_test_inter, 2, false, "c:comm p:flag") \
    X(Compare_and_swap, 7, false, "b:origin_addr b:compare_addr b:result_addr t:datatype " \
      "i:target_rank l:target_disp w:win") \
    X(Dims_create, 3, false, "i:nnodes i:ndims p:dims") \
    X(Dist_graph_create, 9, true, "c:comm_old i:n p:sources p:degrees p:destinations p:weights " \
      "h:info i:reorder +c:comm_dist_graph") \
    X(Dist_graph_create_adjacent, 10, true, "c:comm_old i:indegree p:sources p:sourceweights " \
      "i:outdegree p:destinations p:destweights h:info i:reorder +c:comm_dist_graph") \
    X(Dist_graph_neighbors, 7, false, "c:comm i:maxindegree p:sources p:sourceweights " \
      "i:maxoutdegree p:destinations p:destweights") \
    X(Dist_graph_neighbors_count, 4, false, "c:comm p:indegree p:outdegree p:weighted") \
    X(Errhandler_free, 1, false, "p:errhandler") \
    X(Exscan, 6, false, "b:sendbuf b:recvbuf n:count t:datatype o:op c:comm") \
    X(Exscan_init, 8, false, "b:sendbuf b:recvbuf n:count t:datatype o:op c:comm h:info " \
      "Q:request") \
    X(Fetch_and_op, 7, false, "b:origin_addr b:result_addr t:datatype i:target_rank " \
      "l:target_disp o:op w:win") \
    X(File_close, 1, true, "-f:fh") \
    X(File_delete, 2, false, "s:filename h:info") \
    X(File_get_amode, 2, false, "f:fh p:amode") \
    X(File_get_atomicity, 2, false, "f:fh p:flag") \
    X(File_get_byte_offset, 3, false, "f:fh l:offset p:disp") \
    X(File_get_errhandler, 2, false, "f:file p:errhandler") \
    X(File_get_group, 2, true, "f:fh +g:group") \
    X(File_get_info, 2, false, "f:fh p:info_used") \
    X(File_get_position, 2, false, "f:fh p:offset") \
    X(File_get_position_shared, 2, false, "f:fh p:offset") \
    X(File_get_size, 2, false, "f:fh p:size") \
    X(File_get_type_extent, 3, false, "f:fh t:datatype p:extent") \
    X(File_get_view, 5, true, "f:fh p:disp +t:etype +t:filetype p:datarep") \
    X(File_iread, 5, false, "f:fh b:buf n:count t:datatype p:request") \
    X(File_iread_all, 5, false, "f:fh b:buf n:count t:datatype Q:request") \
    X(File_iread_at, 6, false, "f:fh l:offset b:buf n:count t:datatype p:request") \
    X(File_iread_at_all, 6, false, "f:fh l:offset b:buf n:count t:datatype Q:request") \
    X(File_iread_shared, 5, false, "f:fh b:buf n:count t:datatype p:request") \
    X(File_iwrite, 5, false, "f:fh b:buf n:count t:datatype p:request") \
    X(File_iwrite_all, 5, false, "f:fh b:buf n:count t:datatype Q:request") \
    X(File_iwrite_at, 6, false, "f:fh l:offset b:buf n:count t:datatype p:request") \
    X(File_iwrite_at_all, 6, false, "f:fh l:offset b:buf n:count t:datatype Q:request") \
    X(File_iwrite_shared, 5, false, "f:fh b:buf n:count t:datatype p:request") \
    X(File_open, 5, true, "c:comm s:filename i:amode h:info +f:fh") \
    X(File_preallocate, 2, false, "f:fh l:size") \
    X(File_read, 5, false, "f:fh b:buf n:count t:datatype p:status") \
    X(File_read_all, 5, false, "f:fh b:buf n:count t:datatype p:status") \
    X(File_read_all_begin, 4, false, "f:fh b:buf n:count t:datatype") \
    X(File_read_all_end, 3, false, "f:fh b:buf p:status") \
    X(File_read_at, 6, false, "f:fh l:offset b:buf n:count t:datatype p:status") \
    X(File_read_at_all, 6, false, "f:fh l:offset b:buf n:count t:datatype p:status") \
    X(File_read_at_all_begin, 5, false, "f:fh l:offset b:buf n:count t:datatype") \
    X(File_read_at_all_end, 3, false, "f:fh b:buf p:status") \
    X(File_read_ordered, 5, false, "f:fh b:buf n:count t:datatype p:status") \
    X(File_read_ordered_begin, 4, false, "f:fh b:buf n:count t:datatype") \
    X(File_read_ordered_end, 3, false, "f:fh b:buf p:status") \
    X(File_read_shared, 5, false, "f:fh b:buf n:count t:datatype p:status") \
    X(File_seek, 3, false, "f:fh l:offset i:whence") \
    X(File_seek_shared, 3, false, "f:fh l:offset i:whence") \
    X(File_set_atomicity, 2, false, "f:fh i:flag") \
    X(File_set_errhandler, 2, false, "f:file h:errhandler") \
    X(File_set_info, 2, false, "f:fh h:info") \
    X(File_set_size, 2, false, "f:fh l:size") \
    X(File_set_view, 6, false, "f:fh l:disp t:etype t:filetype s:datarep h:info") \
    X(File_sync, 1, false, "f:fh") \
    X(File_write, 5, false, "f:fh b:buf n:count t:datatype p:status") \
    X(File_write_all, 5, false, "f:fh b:buf n:count t:datatype p:status") \
    X(File_write_all_begin, 4, false, "f:fh b:buf n:count t:datatype") \
    X(File_write_all_end, 3, false, "f:fh b:buf p:status") \
    X(File_write_at, 6, false, "f:fh l:offset b:buf n:count t:datatype p:status") \
    X(File_write_at_all, 6, false, "f:fh l:offset b:buf n:count t:datatype p:status") \
    X(File_write_at_all_begin, 5, false, "f:fh l:offset b:buf n:count t:datatype") \
    X(File_write_at_all_end, 3, false, "f:fh b:buf p:status") \
    X(File_write_ordered, 5, false, "f:fh b:buf n:count t:datatype p:status") \
    X(File_write_ordered_begin, 4, false, "f:fh b:buf n:count t:datatype") \
    X(File_write_ordered_end, 3, false, "f:fh b:buf p:status") \
    X(File_write_shared, 5, false, "f:fh b:buf n:count t:datatype p:status") \
    X(Finalize, 0, false, "") \
    X(Free_mem, 1, false, "p:base") \
    X(Gather, 8, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount t:recvtype " \
      "i:root c:comm") \
    X(Gather_init, 10, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype i:root c:comm h:info Q:request") \
    X(Gatherv, 9, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf N:recvcounts p:displs " \
      "t:recvtype i:root c:comm") \
    X(Gatherv_init, 11, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf N:recvcounts " \
      "p:displs t:recvtype i:root c:comm h:info Q:request") \
    X(Get, 8, false, "b:origin_addr n:origin_count t:origin_datatype i:target_rank " \
      "l:target_disp n:target_count t:target_datatype w:win") \
    X(Get_accumulate, 12, false, "b:origin_addr n:origin_count t:origin_datatype b:result_addr " \
      "n:result_count t:result_datatype i:target_rank l:target_disp n:target_count " \
      "t:target_datatype o:op w:win") \
    X(Get_count, 3, false, "p:status t:datatype p:count") \
    X(Get_elements, 3, false, "p:status t:datatype p:count") \
    X(Get_elements_x, 3, false, "p:status t:datatype p:count") \
    X(Get_processor_name, 2, false, "p:name p:resultlen") \
    X(Graph_create, 6, true, "c:comm_old i:nnodes p:index p:edges i:reorder +c:comm_graph") \
    X(Graph_get, 5, false, "c:comm i:maxindex i:maxedges p:index p:edges") \
    X(Graph_map, 5, false, "c:comm i:nnodes p:index p:edges p:newrank") \
    X(Graph_neighbors, 4, false, "c:comm i:rank i:maxneighbors p:neighbors") \
    X(Graph_neighbors_count, 3, false, "c:comm i:rank p:nneighbors") \
    X(Graphdims_get, 3, false, "c:comm p:nnodes p:nedges") \
    X(Group_compare, 3, false, "g:group1 g:group2 p:result") \
    X(Group_difference, 3, true, "g:group1 g:group2 +g:newgroup") \
    X(Group_excl, 4, true, "g:group i:n p:ranks +g:newgroup") \
    X(Group_free, 1, true, "-g:group") \
    X(Group_from_session_pset, 3, true, "h:session s:pset_name +g:newgroup") \
    X(Group_incl, 4, true, "g:group i:n p:ranks +g:newgroup") \
    X(Group_intersection, 3, true, "g:group1 g:group2 +g:newgroup") \
    X(Group_range_excl, 4, true, "g:group i:n p:ranges +g:newgroup") \
    X(Group_range_incl, 4, true, "g:group i:n p:ranges +g:newgroup") \
    X(Group_rank, 2, false, "g:group p:rank") \
    X(Group_size, 2, false, "g:group p:size") \
    X(Group_translate_ranks, 5, false, "g:group1 i:n p:ranks1 g:group2 p:ranks2") \
    X(Group_union, 3, true, "g:group1 g:group2 +g:newgroup") \
    X(Iallgather, 8, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount t:recvtype " \
      "c:comm Q:request") \
    X(Iallgatherv, 9, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf N:recvcounts p:displs " \
      "t:recvtype c:comm Q:request") \
    X(Iallreduce, 7, false, "b:sendbuf b:recvbuf n:count t:datatype o:op c:comm Q:request") \
    X(Ialltoall, 8, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount t:recvtype " \
      "c:comm Q:request") \
    X(Ialltoallv, 10, false, "b:sendbuf N:sendcounts p:sdispls t:sendtype b:recvbuf " \
      "N:recvcounts p:rdispls t:recvtype c:comm Q:request") \
    X(Ialltoallw, 10, false, "b:sendbuf N:sendcounts p:sdispls p:sendtypes b:recvbuf " \
      "N:recvcounts p:rdispls p:recvtypes c:comm Q:request") \
    X(Ibarrier, 2, false, "c:comm Q:request") \
    X(Ibcast, 6, false, "b:buffer n:count t:datatype i:root c:comm Q:request") \
    X(Ibsend, 7, false, "b:buf n:count t:datatype i:dest i:tag c:comm Q:request") \
    X(Iexscan, 7, false, "b:sendbuf b:recvbuf n:count t:datatype o:op c:comm Q:request") \
    X(Igather, 9, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount t:recvtype " \
      "i:root c:comm Q:request") \
    X(Igatherv, 10, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf N:recvcounts p:displs " \
      "t:recvtype i:root c:comm Q:request") \
    X(Improbe, 6, false, "i:source i:tag c:comm p:flag p:message p:status") \
    X(Imrecv, 5, false, "b:buf n:count t:datatype p:message Q:request") \
    X(Ineighbor_allgather, 8, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype c:comm Q:request") \
    X(Ineighbor_allgatherv, 9, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf N:recvcounts " \
      "p:displs t:recvtype c:comm Q:request") \
    X(Ineighbor_alltoall, 8, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype c:comm Q:request") \
    X(Ineighbor_alltoallv, 10, false, "b:sendbuf N:sendcounts p:sdispls t:sendtype b:recvbuf " \
      "N:recvcounts p:rdispls t:recvtype c:comm Q:request") \
    X(Ineighbor_alltoallw, 10, false, "b:sendbuf N:sendcounts p:sdispls p:sendtypes b:recvbuf " \
      "N:recvcounts p:rdispls p:recvtypes c:comm Q:request") \
    X(Init, 2, false, "p:argc p:argv") \
    X(Init_thread, 4, false, "p:argc p:argv i:required p:provided") \
    X(Intercomm_create, 6, true, "c:local_comm i:local_leader c:peer_comm i:remote_leader i:tag " \
      "+c:newintercomm") \
    X(Intercomm_create_from_groups, 8, true, "g:local_group i:local_leader g:remote_group " \
      "i:remote_leader s:stringtag h:info h:errhandler +c:newintercomm") \
    X(Intercomm_merge, 3, true, "c:intercomm i:high +c:newintracomm") \
    X(Iprobe, 5, false, "i:source i:tag c:comm p:flag p:status") \
    X(Irecv, 7, false, "b:buf n:count t:datatype i:source i:tag c:comm Q:request") \
    X(Ireduce, 8, false, "b:sendbuf b:recvbuf n:count t:datatype o:op i:root c:comm Q:request") \
    X(Ireduce_scatter, 7, false, "b:sendbuf b:recvbuf N:recvcounts t:datatype o:op c:comm " \
      "Q:request") \
    X(Ireduce_scatter_block, 7, false, "b:sendbuf b:recvbuf n:recvcount t:datatype o:op c:comm " \
      "Q:request") \
    X(Irsend, 7, false, "b:buf n:count t:datatype i:dest i:tag c:comm Q:request") \
    X(Iscan, 7, false, "b:sendbuf b:recvbuf n:count t:datatype o:op c:comm Q:request") \
    X(Iscatter, 9, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount t:recvtype " \
      "i:root c:comm Q:request") \
    X(Iscatterv, 10, false, "b:sendbuf N:sendcounts p:displs t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype i:root c:comm Q:request") \
    X(Isend, 7, false, "b:buf n:count t:datatype i:dest i:tag c:comm Q:request") \
    X(Isendrecv, 12, false, "b:sendbuf n:sendcount t:sendtype i:dest i:sendtag b:recvbuf " \
      "n:recvcount t:recvtype i:source i:recvtag c:comm Q:request") \
    X(Isendrecv_replace, 9, false, "b:buf n:count t:datatype i:dest i:sendtag i:source " \
      "i:recvtag c:comm Q:request") \
    X(Issend, 7, false, "b:buf n:count t:datatype i:dest i:tag c:comm Q:request") \
    X(Lookup_name, 3, false, "s:service_name h:info p:port_name") \
    X(Mprobe, 5, false, "i:source i:tag c:comm p:message p:status") \
    X(Mrecv, 5, false, "b:buf n:count t:datatype p:message p:status") \
    X(Neighbor_allgather, 7, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype c:comm") \
    X(Neighbor_allgather_init, 9, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf " \
      "n:recvcount t:recvtype c:comm h:info Q:request") \
    X(Neighbor_allgatherv, 8, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf N:recvcounts " \
      "p:displs t:recvtype c:comm") \
    X(Neighbor_allgatherv_init, 10, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf " \
      "N:recvcounts p:displs t:recvtype c:comm h:info Q:request") \
    X(Neighbor_alltoall, 7, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype c:comm") \
    X(Neighbor_alltoall_init, 9, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype c:comm h:info Q:request") \
    X(Neighbor_alltoallv, 9, false, "b:sendbuf N:sendcounts p:sdispls t:sendtype b:recvbuf " \
      "N:recvcounts p:rdispls t:recvtype c:comm") \
    X(Neighbor_alltoallv_init, 11, false, "b:sendbuf N:sendcounts p:sdispls t:sendtype " \
      "b:recvbuf N:recvcounts p:rdispls t:recvtype c:comm h:info Q:request") \
    X(Neighbor_alltoallw, 9, false, "b:sendbuf N:sendcounts p:sdispls p:sendtypes b:recvbuf " \
      "N:recvcounts p:rdispls p:recvtypes c:comm") \
    X(Neighbor_alltoallw_init, 11, false, "b:sendbuf N:sendcounts p:sdispls p:sendtypes " \
      "b:recvbuf N:recvcounts p:rdispls p:recvtypes c:comm h:info Q:request") \
    X(Op_commutative, 2, false, "o:op p:commute") \
    X(Op_create, 3, false, "p:user_fn i:commute p:op") \
    X(Op_free, 1, false, "p:op") \
    X(Open_port, 2, false, "h:info p:port_name") \
    X(Pack, 7, false, "b:inbuf n:incount t:datatype b:outbuf i:outsize p:position c:comm") \
    X(Pack_external, 7, false, "s:datarep b:inbuf n:incount t:datatype b:outbuf l:outsize " \
      "p:position") \
    X(Pack_external_size, 4, false, "s:datarep n:incount t:datatype p:size") \
    X(Pack_size, 4, false, "n:incount t:datatype c:comm p:size") \
    X(Parrived, 3, false, "q:request i:partition p:flag") \
    X(Pready, 2, false, "i:partition q:request") \
    X(Pready_list, 3, false, "i:length p:partitions q:request") \
    X(Pready_range, 3, false, "i:partition_low i:partition_high q:request") \
    X(Precv_init, 9, false, "b:buf i:partitions l:count t:datatype i:dest i:tag c:comm h:info " \
      "Q:request") \
    X(Probe, 4, false, "i:source i:tag c:comm p:status") \
    X(Psend_init, 9, false, "b:buf i:partitions l:count t:datatype i:dest i:tag c:comm h:info " \
      "Q:request") \
    X(Publish_name, 3, false, "s:service_name h:info s:port_name") \
    X(Put, 8, false, "b:origin_addr n:origin_count t:origin_datatype i:target_rank " \
      "l:target_disp n:target_count t:target_datatype w:win") \
    X(Raccumulate, 10, false, "b:origin_addr n:origin_count t:origin_datatype i:target_rank " \
      "l:target_disp n:target_count t:target_datatype o:op w:win Q:request") \
    X(Recv, 7, false, "b:buf n:count t:datatype i:source i:tag c:comm p:status") \
    X(Recv_init, 7, false, "b:buf n:count t:datatype i:source i:tag c:comm Q:request") \
    X(Reduce, 7, false, "b:sendbuf b:recvbuf n:count t:datatype o:op i:root c:comm") \
    X(Reduce_init, 9, false, "b:sendbuf b:recvbuf n:count t:datatype o:op i:root c:comm h:info " \
      "Q:request") \
    X(Reduce_local, 5, false, "b:inbuf b:inoutbuf n:count t:datatype o:op") \
    X(Reduce_scatter, 6, false, "b:sendbuf b:recvbuf N:recvcounts t:datatype o:op c:comm") \
    X(Reduce_scatter_block, 6, false, "b:sendbuf b:recvbuf n:recvcount t:datatype o:op c:comm") \
    X(Reduce_scatter_block_init, 8, false, "b:sendbuf b:recvbuf n:recvcount t:datatype o:op " \
      "c:comm h:info Q:request") \
    X(Reduce_scatter_init, 8, false, "b:sendbuf b:recvbuf N:recvcounts t:datatype o:op c:comm " \
      "h:info Q:request") \
    X(Request_free, 1, false, "Q:request") \
    X(Request_get_status, 3, false, "q:request p:flag p:status") \
    X(Rget, 9, false, "b:origin_addr n:origin_count t:origin_datatype i:target_rank " \
      "l:target_disp n:target_count t:target_datatype w:win Q:request") \
    X(Rget_accumulate, 13, false, "b:origin_addr n:origin_count t:origin_datatype b:result_addr " \
      "n:result_count t:result_datatype i:target_rank l:target_disp n:target_count " \
      "t:target_datatype o:op w:win Q:request") \
    X(Rput, 9, false, "b:origin_addr n:origin_count t:origin_datatype i:target_rank " \
      "l:target_disp n:target_count t:target_datatype w:win Q:request") \
    X(Rsend, 6, false, "b:buf n:count t:datatype i:dest i:tag c:comm") \
    X(Rsend_init, 7, false, "b:buf n:count t:datatype i:dest i:tag c:comm Q:request") \
    X(Scan, 6, false, "b:sendbuf b:recvbuf n:count t:datatype o:op c:comm") \
    X(Scan_init, 8, false, "b:sendbuf b:recvbuf n:count t:datatype o:op c:comm h:info Q:request") \
    X(Scatter, 8, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount t:recvtype " \
      "i:root c:comm") \
    X(Scatter_init, 10, false, "b:sendbuf n:sendcount t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype i:root c:comm h:info Q:request") \
    X(Scatterv, 9, false, "b:sendbuf N:sendcounts p:displs t:sendtype b:recvbuf n:recvcount " \
      "t:recvtype i:root c:comm") \
    X(Scatterv_init, 11, false, "b:sendbuf N:sendcounts p:displs t:sendtype b:recvbuf " \
      "n:recvcount t:recvtype i:root c:comm h:info Q:request") \
    X(Send, 6, false, "b:buf n:count t:datatype i:dest i:tag c:comm") \
    X(Send_init, 7, false, "b:buf n:count t:datatype i:dest i:tag c:comm Q:request") \
    X(Sendrecv, 12, false, "b:sendbuf n:sendcount t:sendtype i:dest i:sendtag b:recvbuf " \
      "n:recvcount t:recvtype i:source i:recvtag c:comm p:status") \
    X(Sendrecv_replace, 9, false, "b:buf n:count t:datatype i:dest i:sendtag i:source i:recvtag " \
      "c:comm p:status") \
    X(Session_finalize, 1, false, "p:session") \
    X(Session_init, 3, false, "h:info h:errhandler p:session") \
    X(Ssend, 6, false, "b:buf n:count t:datatype i:dest i:tag c:comm") \
    X(Ssend_init, 7, false, "b:buf n:count t:datatype i:dest i:tag c:comm Q:request") \
    X(Start, 1, false, "Q:request") \
    X(Startall, 2, false, "i:count p:requests") \
    X(Test, 3, false, "Q:request p:flag p:status") \
    X(Testall, 4, false, "i:count p:requests p:flag p:statuses") \
    X(Testany, 5, false, "i:count p:requests p:index p:flag p:status") \
    X(Testsome, 5, false, "i:incount p:requests p:outcount p:indices p:statuses") \
    X(Topo_test, 2, false, "c:comm p:status") \
    X(Type_commit, 1, true, "T:datatype") \
    X(Type_contiguous, 3, true, "n:count t:oldtype +t:newtype") \
    X(Type_create_darray, 10, true, "i:size i:rank i:ndims p:gsizes p:distribs p:dargs p:psizes " \
      "i:order t:oldtype +t:newtype") \
    X(Type_create_f90_complex, 3, false, "i:p i:r T:newtype") \
    X(Type_create_f90_integer, 2, false, "i:r T:newtype") \
    X(Type_create_f90_real, 3, false, "i:p i:r T:newtype") \
    X(Type_create_hindexed, 5, true, "n:count N:blocklengths p:displacements t:oldtype " \
      "+t:newtype") \
    X(Type_create_hindexed_block, 5, true, "n:count n:blocklength p:displacements t:oldtype " \
      "+t:newtype") \
    X(Type_create_hvector, 5, true, "n:count n:blocklength l:stride t:oldtype +t:newtype") \
    X(Type_create_indexed_block, 5, true, "n:count n:blocklength p:displacements t:oldtype " \
      "+t:newtype") \
    X(Type_create_resized, 4, true, "t:oldtype l:lb l:extent +t:newtype") \
    X(Type_create_struct, 5, true, "n:count N:blocklengths p:displacements p:types +t:newtype") \
    X(Type_create_subarray, 7, true, "i:ndims p:sizes p:subsizes p:starts i:order t:oldtype " \
      "+t:newtype") \
    X(Type_delete_attr, 2, false, "t:datatype i:type_keyval") \
    X(Type_dup, 2, true, "t:oldtype +t:newtype") \
    X(Type_free, 1, true, "-t:datatype") \
    X(Type_get_attr, 4, false, "t:datatype i:type_keyval p:attribute_val p:flag") \
    X(Type_get_contents, 7, false, "t:datatype i:max_integers i:max_addresses i:max_datatypes " \
      "p:integers p:addresses p:datatypes") \
    X(Type_get_envelope, 5, false, "t:datatype p:num_integers p:num_addresses p:num_datatypes " \
      "p:combiner") \
    X(Type_get_extent, 3, false, "t:datatype p:lb p:extent") \
    X(Type_get_extent_x, 3, false, "t:datatype p:lb p:extent") \
    X(Type_get_name, 3, false, "t:datatype p:type_name p:resultlen") \
    X(Type_get_true_extent, 3, false, "t:datatype p:true_lb p:true_extent") \
    X(Type_get_true_extent_x, 3, false, "t:datatype p:true_lb p:true_extent") \
    X(Type_indexed, 5, true, "n:count N:blocklengths p:displacements t:oldtype +t:newtype") \
    X(Type_match_size, 3, false, "i:typeclass i:size T:datatype") \
    X(Type_set_attr, 3, false, "t:datatype i:type_keyval p:attribute_val") \
    X(Type_set_name, 2, false, "t:datatype s:type_name") \
    X(Type_size, 2, false, "t:datatype p:size") \
    X(Type_size_x, 2, false, "t:datatype p:size") \
    X(Type_vector, 5, true, "n:count n:blocklength i:stride t:oldtype +t:newtype") \
    X(Unpack, 7, false, "b:inbuf i:insize p:position b:outbuf n:outcount t:datatype c:comm") \
    X(Unpack_external, 7, false, "s:datarep b:inbuf l:insize p:position b:outbuf n:outcount " \
      "t:datatype") \
    X(Unpublish_name, 3, false, "s:service_name h:info s:port_name") \
    X(Wait, 2, false, "Q:request p:status") \
    X(Waitall, 3, false, "i:count p:requests p:statuses") \
    X(Waitany, 4, false, "i:count p:requests p:index p:status") \
    X(Waitsome, 5, false, "i:incount p:requests p:outcount p:indices p:statuses") \
    X(Win_allocate, 6, true, "l:size i:disp_unit h:info c:comm p:baseptr +w:win") \
    X(Win_allocate_shared, 6, true, "l:size i:disp_unit h:info c:comm p:baseptr +w:win") \
    X(Win_attach, 3, false, "w:win p:base l:size") \
    X(Win_complete, 1, false, "w:win") \
    X(Win_create, 6, true, "p:base l:size i:disp_unit h:info c:comm +w:win") \
    X(Win_create_dynamic, 3, true, "h:info c:comm +w:win") \
    X(Win_delete_attr, 2, false, "w:win i:win_keyval") \
    X(Win_detach, 2, false, "w:win p:base") \
    X(Win_fence, 2, false, "i:assert w:win") \
    X(Win_flush, 2, false, "i:rank w:win") \
    X(Win_flush_all, 1, false, "w:win") \
    X(Win_flush_local, 2, false, "i:rank w:win") \
    X(Win_flush_local_all, 1, false, "w:win") \
    X(Win_free, 1, true, "-w:win") \
    X(Win_get_attr, 4, false, "w:win i:win_keyval p:attribute_val p:flag") \
    X(Win_get_errhandler, 2, false, "w:win p:errhandler") \
    X(Win_get_group, 2, true, "w:win +g:group") \
    X(Win_get_info, 2, false, "w:win p:info_used") \
    X(Win_get_name, 3, false, "w:win p:win_name p:resultlen") \
    X(Win_lock, 4, false, "i:lock_type i:rank i:assert w:win") \
    X(Win_lock_all, 2, false, "i:assert w:win") \
    X(Win_post, 3, false, "g:group i:assert w:win") \
    X(Win_set_attr, 3, false, "w:win i:win_keyval p:attribute_val") \
    X(Win_set_errhandler, 2, false, "w:win h:errhandler") \
    X(Win_set_info, 2, false, "w:win h:info") \
    X(Win_set_name, 2, false, "w:win s:win_name") \
    X(Win_shared_query, 5, false, "w:win i:rank p:size p:disp_unit p:baseptr") \
    X(Win_start, 3, false, "g:group i:assert w:win") \
    X(Win_sync, 1, false, "w:win") \
    X(Win_test, 2, false, "w:win p:flag") \
    X(Win_unlock, 2, false, "i:rank w:win") \
    X(Win_unlock_all, 1, false, "w:win") \
    X(Win_wait, 1, false, "w:win")
// clang-format on
